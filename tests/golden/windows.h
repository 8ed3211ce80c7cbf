/* windows.h: written by kilonet 0.1.0, model 4ec8ce9d, optimized for speed.
 *
 * A 5-4-2 int8 network on windows that predicts state.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_windows_H
#define KILONET_windows_H

#ifdef __cplusplus
extern "C" {
#endif

#define WINDOWS_MODEL_HASH 0x4ec8ce9dUL
#define WINDOWS_INPUTS 2
#define WINDOWS_WINDOW 20 /* samples, each of WINDOWS_INPUTS readings, taken at 100 Hz */
#define WINDOWS_HOP 10
#define WINDOWS_WAIT (-2)
#define WINDOWS_OUTPUTS 2
#define WINDOWS_CLASSES 2
/* Returned where a reading is NaN, infinite or outside the range that gets an answer. */
#define WINDOWS_UNKNOWN (-1)

/* Positions in a sample. x holds one window, sample after sample, in the log's units. */
enum windows_input {
    /* x[0]: x. Trained on -1.242 to 1.231; answers from -4.9515 to 4.940908. */
    WINDOWS_INPUT_X,
    /* x[1]: y. Trained on -1.219 to 1.271; answers from -5.009988 to 5.006. */
    WINDOWS_INPUT_Y
};

enum windows_class {
    WINDOWS_CLASS_FAST, /* 0: fast */
    WINDOWS_CLASS_SLOW /* 1: slow */
};

/* A class's name in UTF-8, or "unknown". */
const char *windows_label(int class_index);

/* The class of x, or WINDOWS_UNKNOWN. */
int windows_classify(const float *x);

/* Fills y with WINDOWS_OUTPUTS logits and returns 0, or with NaN and returns WINDOWS_UNKNOWN. */
int windows_forward(const float *x, float *y);

/* The same, with WINDOWS_CLASSES probabilities. */
int windows_probabilities(const float *x, float *p);

typedef struct windows_stream {
    float window[40];
    int count; /* of samples in the window; below zero while samples are being skipped */
} windows_stream;

void windows_stream_init(windows_stream *s);

/* Takes one sample. Once the window is full, and then every WINDOWS_HOP samples, it answers as
 * windows_classify does. In between it returns WINDOWS_WAIT. */
int windows_stream_push(windows_stream *s, const float *sample);

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int windows_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
