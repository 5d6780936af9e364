#include "app/base/spelling.h"

#include <ctype.h>

enum { LONGEST_NAME = 16 };

size_t spelling_distance(struct span typed, const char *name)
{
    size_t rows = size_min(typed.size, LONGEST_NAME), columns = strnlen(name, LONGEST_NAME);
    size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            cost[i][j] = i + j;
            if (i == 0 || j == 0)
                continue;
            int letter = tolower((unsigned char)typed.data[i - 1]);
            cost[i][j] = size_min(size_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                                  cost[i - 1][j - 1] + (letter != name[j - 1]));
            if (i > 1 && j > 1 && letter == name[j - 2] && typed.data[i - 2] == name[j - 1])
                cost[i][j] = size_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    bool is_prefix = rows > 2 && rows < columns && cost[rows][rows] == 0;
    return is_prefix ? 1 : cost[rows][columns];
}
