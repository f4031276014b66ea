SEARCH_DIR(".")
INPUT(other.o)
GROUP(-lone libtwo.a)
STARTUP(first.o)
EXTERN(extra never_defined)
INCLUDE plain.ld
