/* Runs a query in an in-memory SQLite database, over an operating-system layer that has no files. */
#include <stdio.h>
#include <string.h>

#include "sqlite3.h"

static int no_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *opened) {
    return SQLITE_CANTOPEN;
}

static int no_randomness(sqlite3_vfs *vfs, int count, char *bytes) {
    memset(bytes, 0, count);
    return count;
}

int sqlite3_os_init(void) {
    static sqlite3_vfs vfs = {
        .iVersion = 1, .mxPathname = 64, .zName = "none", .xOpen = no_file, .xRandomness = no_randomness,
    };
    return sqlite3_vfs_register(&vfs, 1);
}

int sqlite3_os_end(void) { return SQLITE_OK; }

static int print_row(void *context, int count, char **values, char **names) {
    for (int i = 0; i < count; i++) printf("%s=%s%c", names[i], values[i], i + 1 < count ? ' ' : '\n');
    return 0;
}

int main(void) {
    static const char script[] =
        "create table part(name text primary key, flash integer);"
        "insert into part values ('small', 16), ('medium', 128), ('large', 512);"
        "select count(*) as parts, sum(flash) as flash, avg(flash * 3) as mean from part;"
        "select upper(name) as largest from part order by flash desc limit 1;";
    sqlite3 *database;
    if (sqlite3_open(":memory:", &database) || sqlite3_exec(database, script, print_row, NULL, NULL)) {
        printf("error: %s\n", sqlite3_errmsg(database));
        return 1;
    }
    return sqlite3_close(database);
}
