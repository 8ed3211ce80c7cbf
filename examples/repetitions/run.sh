#!/bin/sh
# From logs to an STM32F405 firmware that counts 12 curls and 8 presses in QEMU.
# Writes under build/ in the current folder.
# On Debian it needs: apt install gcc-arm-none-eabi qemu-system-arm
set -eu
here=$(dirname "$0")
board=$here/../firmware
out=build/reps

python "$here/make_logs.py" build/gym
kilonet train build/gym/logs --labels build/gym/labels.csv --task detect --effort quick --name reps

arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard \
    -std=c99 -O2 -Wall -Wextra -ffreestanding -ffunction-sections -fdata-sections \
    -I $out -I build/gym -I "$board" "$board/startup.c" "$board/uart.c" "$here/main.c" $out/reps.c \
    -nostdlib -T "$board/stm32f405.ld" -Wl,--gc-sections -lgcc -o $out/firmware.elf
qemu-system-arm -machine netduinoplus2 -display none -monitor none -serial stdio -no-reboot \
    -kernel $out/firmware.elf < /dev/null
