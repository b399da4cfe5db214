name: @{prefix}
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
