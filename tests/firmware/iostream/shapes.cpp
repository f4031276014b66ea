#include "shapes.h"

#include <stdexcept>

namespace {
struct Square : Shape {
    explicit Square(int side) : side(side) {}
    int area() const override { return twice(side * side) / 2; }
    int side;
};

Announcer third("third");
}

std::unique_ptr<Shape> make_square(int side) {
    if (side < 0) throw std::invalid_argument("negative side");
    return std::make_unique<Square>(side);
}
