AC_PREREQ([2.69])
AC_INIT([greenshim], [0.1.0])
AC_CONFIG_SRCDIR([shim/options.def])
AC_CONFIG_AUX_DIR([build-aux])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects serial-tests -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AS_CASE([$host], [x86_64-*linux-gnu], [],
  [AC_MSG_ERROR([greenshim needs Linux on x86-64 with glibc, and this host is $host])])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AS
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#include <features.h>
#if !defined __x86_64__ || defined __ILP32__ || !__GLIBC_PREREQ(2, 34)
#error unsupported
#endif
]])], [], [AC_MSG_ERROR([greenshim needs a compiler for Linux on x86-64 with glibc 2.34 or later])])

AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeInstruction], [:],
  [AC_MSG_ERROR([greenshim needs Zydis 4 (Debian and Ubuntu: libzydis-dev)])])

PKG_CHECK_MODULES([CLI_DEPS], [glib-2.0 >= 2.68 gsl jansson libdw libelf libseccomp libunwind-generic ncursesw], [],
  [AC_MSG_ERROR([the greenshim command needs more libraries (see scripts/packages.txt): $CLI_DEPS_PKG_ERRORS])])

PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [have_criterion=no])
AM_CONDITIONAL([HAVE_CRITERION], [test "$have_criterion" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNINGS='-Wall -Wextra'
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
