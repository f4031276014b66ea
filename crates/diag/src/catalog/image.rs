//! Codes for images and inspection (I).

codes! {
    BAD_ELF = "I001", "a file is not a usable ELF file",
        "The file is of another kind, is cut short, or has a table that points outside it. The message gives the \
         offset of the damage. Build or copy the file again; a transfer in text mode also damages it.";
    BAD_RECORD = "I002", "an Intel HEX or S-record file is damaged",
        "A line is not a record, has the wrong length or checksum, or the closing record is missing. Flashing such a \
         file would give wrong or incomplete firmware, so no output is written. Produce or copy the file again.";
    ADDRESS_RANGE = "I003", "an address does not fit the output format",
        "Intel HEX, S-record and UF2 files hold 32-bit addresses. A section is stored above 4 GiB, or an option moved \
         it there. Write a raw binary instead, or correct the load address.";
    HUGE_GAP = "I004", "a raw binary would span a huge gap",
        "A raw binary holds every byte from the lowest load address to the highest. One section stored in RAM beside \
         others in flash makes it hundreds of megabytes long. Give that section a load address in flash with \
         `AT> FLASH`, or mark it `(NOLOAD)`. If both memories are meant to be loaded, write Intel HEX or one file \
         for each region.";
    OVERLAP = "I005", "two inputs are stored at the same address",
        "The files merged into one image claim the same bytes, so one would overwrite the other. Usually the \
         application's flash origin does not leave room for the bootloader.";
    IMAGE_REQUEST = "I006", "the image cannot be built as asked",
        "An option names a section, symbol or chip that does not exist or does not suit the firmware. The message \
         says which. No output is written.";
    OVER_BUDGET = "I007", "the firmware exceeds a size budget",
        "A limit given with `--budget` is exceeded. `barelink report` shows the largest contributors, and \
         `barelink diff` shows what grew since an earlier build.";
    OUTPUT_IS_INPUT = "I008", "the output would replace an input",
        "The output path leads to a file that the command reads, and the result could not stand in for it. Choose \
         another output path.";
}
