int offset(void);

/* The call to libgcc's 64-bit division appears only after LTO. */
long long ratio(long long numerator, long long denominator) { return numerator / denominator + offset(); }
