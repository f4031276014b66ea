// Inline functions and templates that both files instantiate, so that the linker must keep one copy.
#pragma once
#include <memory>
#include <string>

struct Shape {
    virtual ~Shape() = default;
    virtual int area() const = 0;
};

std::unique_ptr<Shape> make_square(int side);

template <typename T> __attribute__((noinline)) T twice(T value) { return value + value; }

struct Announcer {
    explicit Announcer(const char *name) { order().append(order().empty() ? "" : " ").append(name); }
    static std::string &order() {
        static std::string names;
        return names;
    }
};
