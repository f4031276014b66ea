float pass(float);

float _start(float value) { return pass(value); }
