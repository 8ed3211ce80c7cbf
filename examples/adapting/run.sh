#!/bin/sh
# A firmware in QEMU learns a machine, saves its state, restarts, and finds a fault.
# Writes build/adapting/ in the current folder.
# On Debian it needs: apt install gcc-arm-none-eabi qemu-system-arm
set -eu
here=$(dirname "$0")
common=$here/../firmware
out=build/adapting

python "$here/make_log.py" build/desk_fan.csv
kilonet train build/desk_fan.csv --task anomaly --window 128 --hop 64 --adapt \
    --name fan --out $out --effort quick

arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard \
    -std=c99 -O2 -Wall -Wextra -ffreestanding -ffunction-sections -fdata-sections \
    -I $out -I "$common" "$common/startup.c" "$common/uart.c" "$here/board.c" "$here/main.c" \
    $out/fan.c -nostdlib -T "$common/stm32f405.ld" -Wl,--gc-sections -lgcc -o $out/firmware.elf

# sector.bin stands for the chip's last sector of flash. It starts erased.
cd $out
head -c 1024 /dev/zero | tr '\0' '\377' > sector.bin
for start in first second; do
    echo "The $start start:"
    qemu-system-arm -machine netduinoplus2 -display none -monitor none -serial stdio -no-reboot \
        -semihosting -device loader,file=sector.bin,addr=0x080E0000 -kernel firmware.elf < /dev/null
done
