/* Follows the FLASH and RAM regions, which come from the profile. A script of your own keeps these symbols. */
ENTRY(reset)

SECTIONS
{
    .vectors : { image_start = .; KEEP(*(.vectors)) } > FLASH

    /* The library, and the helpers that a compiler calls for it. Sections named .lrac* are for the macros. */
    .codec : ALIGN(16) {
        codec_start = .;
        *liblrac.a:*(.text* .rodata* .lrac*)
        *(.text.mem* .text.__aeabi*)
        codec_end = .;
    } > FLASH

    .text : { *(.text* .rodata*) . = ALIGN(4); } > FLASH

    /* Lowest, so that running out of it faults and does not reach the states. */
    .stack (NOLOAD) : ALIGN(8) { stack_bottom = .; . += 8K; stack_top = .; } > RAM
    .data : ALIGN(4) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT> FLASH
    .bss (NOLOAD) : ALIGN(32) { bss_start = .; *(.bss* COMMON) . = ALIGN(4); bss_end = .; } > RAM

    data_image = LOADADDR(.data);
    image_end = data_image + SIZEOF(.data);

    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .debug*) }
}
