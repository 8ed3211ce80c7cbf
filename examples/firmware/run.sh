#!/bin/sh
# From a log to an STM32F405 firmware that runs in QEMU. Writes build/firmware/ in the current folder.
# On Debian it needs: apt install gcc-arm-none-eabi qemu-system-arm
set -eu
here=$(dirname "$0")
out=build/firmware

kilonet train "$here/../pump.csv" --target state --hidden 16 --out $out

arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard \
    -std=c99 -O2 -Wall -Wextra -ffreestanding -ffunction-sections -fdata-sections -I $out \
    "$here/startup.c" "$here/uart.c" "$here/main.c" $out/pump.c \
    -nostdlib -T "$here/stm32f405.ld" -Wl,--gc-sections -lgcc -o $out/firmware.elf
arm-none-eabi-size $out/firmware.elf

# The firmware resets the chip when it is done, which -no-reboot turns into QEMU's exit.
qemu-system-arm -machine netduinoplus2 -display none -monitor none -serial stdio -no-reboot \
    -kernel $out/firmware.elf < /dev/null
