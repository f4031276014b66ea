/* A definition, where a declaration belongs. */
int ticks;
