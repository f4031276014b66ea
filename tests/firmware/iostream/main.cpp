// Streams, exceptions, virtual calls, templates and the order of global constructors.
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>

#include "shapes.h"

Announcer second("second");
Announcer first __attribute__((init_priority(200)))("first");

int main() {
    std::cout << "constructed " << Announcer::order() << '\n';

    std::map<std::string, std::unique_ptr<Shape>> shapes;
    shapes["square"] = make_square(3);
    std::ostringstream line;
    line << "area " << twice(shapes.at("square")->area()) / 2 << ' ' << 2.5;
    std::cout << line.str() << '\n';

    try {
        make_square(-1);
    } catch (const std::invalid_argument &error) {
        std::cout << "caught " << error.what() << '\n';
    }
    try {
        shapes.at("circle");
    } catch (const std::out_of_range &) {
        std::cout << "caught the library's exception" << std::endl;
    }
}
