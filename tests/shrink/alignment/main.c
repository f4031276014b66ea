void reset(void) {}

/* Each list has gaps, and ends on a word. Packed, it would end on an odd byte. */
const char letter_a = 1, letter_b = 2, letter_c = 3;
const int number_a = 4;
const char letter_d = 5;
const int number_b = 6;
const char letter_e = 7;
const int number_c = 8;

__attribute__((section(".table"))) const int entry = 9;

int count_a = 1;
char flag_a = 2;
int count_b = 3;
char flag_b = 4;
int count_c = 5;
char buffer[8] = {6};
char flag_c = 7;
int count_d = 8;
