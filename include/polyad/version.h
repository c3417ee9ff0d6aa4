// The version of these headers. The library reports its own at run time.
#ifndef POLYAD_VERSION_H
#define POLYAD_VERSION_H

#define POLYAD_VERSION "0.1.0"
/// 10000 * major + 100 * minor + patch, for use in #if.
#define POLYAD_VERSION_NUMBER 100

#endif
