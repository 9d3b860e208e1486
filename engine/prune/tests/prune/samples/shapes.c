#include <math.h>

typedef struct {
    double x, y;
} Point;

struct colour {
    int grey;
};

/* How far it is from the origin. */
static double length(const Point *point,
                     int squared)
{
    const char *brace = "}";
#ifdef FAST
    if (squared) {
        return point->x * point->x;
    }
#endif
    return hypot(point->x, point->y);
}

struct colour *black(void) {
    return 0;
}
