int last(int count) { return count * 3; }
