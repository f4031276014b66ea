const char table[1100] = {1};
