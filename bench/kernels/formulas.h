// One element's arithmetic, shared by arithmetic.cuh and its plain C.

FUNCTION int escape_time(int x, int y, int side) {
    float c_real = 3.0f * x / side - 2, c_imaginary = 3.0f * y / side - 1.5f;
    float real = 0, imaginary = 0;
    int steps = 0;
    for (; steps < 256 && real * real + imaginary * imaginary < 4; steps++) {
        float next = real * real - imaginary * imaginary + c_real;
        imaginary = 2 * real * imaginary + c_imaginary;
        real = next;
    }
    return steps;
}

// Abramowitz and Stegun's approximation 26.2.17.
FUNCTION float normal_distribution(float d) {
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float series = -1.821255978f + k * 1.330274429f;
    series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * series)));
    float tail = 0.39894228f * expf(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

FUNCTION float call_price(float price, float strike, float years) {
    const float rate = 0.02f, volatility = 0.3f;
    float spread = volatility * sqrtf(years);
    float d = (logf(price / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    return price * normal_distribution(d) -
           strike * expf(-rate * years) * normal_distribution(d - spread);
}

FUNCTION float ripple_height(int x, int y) {
    float radius = sqrtf((float)(x * x + y * y));
    return 2 + sinf(0.05f * radius) * cosf(0.02f * x) * expf(-0.001f * radius);
}
