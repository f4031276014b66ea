float pass(float value) { return value; }
