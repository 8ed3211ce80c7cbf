#!/bin/sh
# From WAV files to an STM32F405 firmware that runs in QEMU. Writes under build/ in the current folder.
# On Debian it needs: apt install gcc-arm-none-eabi qemu-system-arm
set -eu
here=$(dirname "$0")
board=$here/../firmware
out=build/whistle

python "$here/make_clips.py" build/clips build/microphone.h
kilonet train build/clips --target-from-folder --task detect --background quiet \
    --precision int8 --effort quick --name whistle

arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard \
    -std=c99 -O2 -Wall -Wextra -ffreestanding -ffunction-sections -fdata-sections \
    -I $out -I build -I "$board" "$board/startup.c" "$board/uart.c" "$here/main.c" $out/whistle.c \
    -nostdlib -T "$board/stm32f405.ld" -Wl,--gc-sections -lgcc -o $out/firmware.elf
qemu-system-arm -machine netduinoplus2 -display none -monitor none -serial stdio -no-reboot \
    -kernel $out/firmware.elf < /dev/null
