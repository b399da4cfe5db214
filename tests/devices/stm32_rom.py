"""A model of the STM32H7's ROM bootloader (AN3155), with flash that may be written once after an erase."""

import operator
from functools import reduce

ACK, NACK = b"\x79", b"\x1f"
BASE, SECTOR, WORD, SIZE_REGISTER = 0x08000000, 128 * 1024, 32, 0x1FF1E880
OLD = 0x5A


class Refused(Exception):
    pass


class Stm32Rom:
    def __init__(
        self, product=0x450, size_kb=2048, protection=None, tells_size=True, erase=0x44, sector=SECTOR
    ):
        self.product, self.protection, self.tells_size, self.sector = product, protection, tells_size, sector
        self.flash = bytearray([OLD]) * (size_kb * 1024)
        self.erased, self.started_at, self.synchronized = [], None, False
        self.commands = {0x00: self.get, 0x01: self.version, 0x02: self.get_id, 0x11: self.read_memory}
        self.commands |= {0x21: self.go, 0x31: self.write_memory, erase: self.erase}
        self.page_bytes = 2 if erase == 0x44 else 1

    def __call__(self, stream):
        self.stream = stream
        if not self.synchronized:
            while self.take(1) != b"\x7f":
                pass
            self.synchronized = True
            stream.write(ACK)
        while self.started_at is None:
            command, complement = self.take(2)
            try:
                self.require(command ^ complement == 0xFF and command in self.commands)
                self.require(self.protection != "read" or command <= 0x02)
                stream.write(ACK)
                self.commands[command]()
            except Refused:
                stream.write(NACK)
        self.take(1 << 30)

    def take(self, count):
        data = b""
        while len(data) < count:
            if not (more := self.stream.read(min(count - len(data), 4096))):
                raise EOFError
            data += more
        return data

    def require(self, condition):
        if not condition:
            raise Refused

    def checked(self, data):
        self.require(reduce(operator.xor, data + self.take(1)) == 0)
        return data

    def address(self, also=None):
        address = int.from_bytes(self.checked(self.take(4)))
        self.require(BASE <= address < BASE + len(self.flash) or address == also)
        self.stream.write(ACK)
        return address

    def get(self):
        self.stream.write(bytes([len(self.commands), 0x31, *self.commands]) + ACK)

    def version(self):
        self.stream.write(b"\x31\x00\x00" + ACK)

    def get_id(self):
        self.stream.write(b"\x01" + self.product.to_bytes(2) + ACK)

    def read_memory(self):
        address = self.address(SIZE_REGISTER if self.tells_size else None)
        count, complement = self.take(2)
        self.require(count ^ complement == 0xFF)
        size = (len(self.flash) // 1024).to_bytes(2, "little")
        data = size if address == SIZE_REGISTER else self.flash[address - BASE :][: count + 1]
        self.stream.write(ACK + data.ljust(count + 1, b"\0")[: count + 1])

    def go(self):
        self.started_at = self.address()

    def write_memory(self):
        start, count = self.address() - BASE, self.take(1)
        data = self.checked(count + self.take(count[0] + 1))[1:]
        self.require(start % WORD == 0 and len(data) % 4 == 0)
        self.require(not self.flash[start : start + len(data)].strip(b"\xff") or self.protection == "write")
        if self.protection != "write":  # AN3155: protected sectors give no error.
            self.flash[start : start + len(data)] = data
        self.stream.write(ACK)

    def erase(self):
        width, count = self.page_bytes, self.take(self.page_bytes)
        pages = range(len(self.flash) // self.sector)
        if count == b"\xff\xff":
            self.checked(count)
        else:
            self.require(int.from_bytes(count) in pages)
            listed = self.checked(count + self.take(width * (int.from_bytes(count) + 1)))[width:]
            wanted = [int.from_bytes(listed[at : at + width]) for at in range(0, len(listed), width)]
            self.require(set(wanted) <= set(pages))
            pages = wanted
        for page in pages if self.protection != "write" else ():
            self.flash[page * self.sector : (page + 1) * self.sector] = b"\xff" * self.sector
            self.erased.append(page)
        self.stream.write(ACK)
