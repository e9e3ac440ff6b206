uint16 x
uint16 y
builtin_interfaces/Time ts
bool polarity
