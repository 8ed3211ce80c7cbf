/* What QEMU lacks: an accelerometer on a machine, and flash that firmware can write. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

/* The chip's last sector, which the firmware leaves free. */
#define SAVED_STATE ((const void *)0x080E0000u)

enum condition { SLOW, FAST, RATTLING };

void set_condition(enum condition next);

/* The next sample of x, y and z, in g. */
void read_sensor(float *sample);

/* Puts the bytes at SAVED_STATE, for the next start. */
void save_to_flash(const void *bytes, uint32_t count);

#endif
