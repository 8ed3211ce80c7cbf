"""Build the C for a chip, run it in an emulator, compare its bits and measure it."""
