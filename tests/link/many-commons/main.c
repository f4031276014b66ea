int alpha, beta, gamma_, delta, epsilon, zeta, eta, theta;
const int constant = 5;
int *const pointers[] = {&beta, &zeta};

int main(void) { return alpha + gamma_ + delta + epsilon + eta + theta; }
