"""A model of MCUboot's serial recovery. `smp` does its framing, and `imgtool` judges its slot."""

import io
import struct

import cbor2
from imgtool.image import Image, VerifyResult
from smp import packet
from smp.exceptions import SMPException

NOT_SUPPORTED, INVALID = {"rc": 8}, {"rc": 3}
ALIGNMENT = 8
BUFFER_BYTES = 512


class McubootServer:
    def __init__(self, folder, slot_kb=896, key=None, lists_hash=True, bad_writes=0):
        self.slot, self.slot_bytes = folder / "slot.bin", slot_kb * 1024
        self.key, self.lists_hash, self.bad_writes = key, lists_hash, bad_writes
        self.written, self.length, self.was_reset = bytearray(), 0, False

    def __call__(self, stream):
        decoder = None
        for line in io.BufferedReader(stream):
            if line.startswith(packet.START_DELIMITER):
                next(decoder := packet.decode())
            try:
                if decoder and line.startswith((packet.START_DELIMITER, packet.CONTINUE_DELIMITER)):
                    decoder.send(line)
            except StopIteration as whole:
                decoder = None
                if len(whole.value) + 4 <= BUFFER_BYTES:
                    stream.write(b"".join(packet.encode(self.reply(whole.value))))
            except (SMPException, ValueError, struct.error):
                decoder = None

    def reply(self, frame):
        operation, flags, _, group, sequence, command = struct.unpack(">BBHHBB", frame[:8])
        handlers = {(1, 0): self.listing, (1, 1): self.upload, (0, 5): self.reset}
        handler = handlers.get((group, command), lambda _: NOT_SUPPORTED)
        body = cbor2.dumps(handler(cbor2.loads(frame[8:])))
        return struct.pack(">BBHHBB", operation + 1, flags, len(body), group, sequence, command) + body

    def upload(self, request):
        if request["off"] == 0:
            if request["len"] > self.slot_bytes:
                return INVALID
            self.written, self.length = bytearray(), request["len"]
        if request["off"] == len(self.written):
            self.written += request["data"]
            if len(self.written) < self.length:  # What is not aligned is asked for again.
                del self.written[len(self.written) // ALIGNMENT * ALIGNMENT :]
            elif self.bad_writes:
                self.written[2000] ^= 1
                self.bad_writes -= 1
        return {"rc": 0, "off": len(self.written)}

    def listing(self, request):
        self.slot.write_bytes(self.written)
        result, version, digest, *_ = Image.verify(str(self.slot), self.key)
        if result != VerifyResult.OK:
            return {"images": []}
        entry = {"slot": 0, "version": ".".join(map(str, version))}
        return {"images": [entry | ({"hash": digest} if self.lists_hash else {})]}

    def reset(self, request):
        self.was_reset = True
        return {"rc": 0}
