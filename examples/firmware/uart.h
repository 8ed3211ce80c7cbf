#ifndef UART_H
#define UART_H

/* USART1 sends on PA9, at 115200 baud. */
void uart_start(void);

/* Returns once the last bit has left. */
void uart_print(const char *text);

#endif
