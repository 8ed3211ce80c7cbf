/* For each activation of graph/ops/: its value at z, and its slope given z and that value.
 * A slope may use only the sign of z, which must be that of the value. */

INLINE Lanes identity_value(Lanes z) { return z; }
INLINE Lanes identity_slope(Lanes z, Lanes a) { return 1.0f; }

INLINE Lanes leaky_relu_value(Lanes z) { return either(z > 0.0f, z, z * LEAKY_RELU_ALPHA); }
INLINE Lanes leaky_relu_slope(Lanes z, Lanes a) { return either(z > 0.0f, 1.0f, LEAKY_RELU_ALPHA); }

INLINE Lanes relu_value(Lanes z) { return only(~(z <= 0.0f), z); }
INLINE Lanes relu_slope(Lanes z, Lanes a) { return only(z > 0.0f, (Lanes)1.0f); }

INLINE Lanes sigmoid_value(Lanes z) { return sigmoid(z); }
INLINE Lanes sigmoid_slope(Lanes z, Lanes a) { return a * (1.0f - a); }

INLINE Lanes step_value(Lanes z) { return only(z > 0.0f, (Lanes)1.0f); }
INLINE Lanes step_slope(Lanes z, Lanes a) { return 0.0f; }

INLINE Lanes tanh_value(Lanes z) { return hyperbolic_tangent(z); }
INLINE Lanes tanh_slope(Lanes z, Lanes a) { return 1.0f - a * a; }
