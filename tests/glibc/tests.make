# Builds one folder of glibc's tests against the installed libc, for scripts/glibc-tests.
# Run in a folder of glibc's source whose Makeconfig and Rules are empty: glibc's own Makefile then supplies
# only its lists of tests, their flags, their modules and their arguments.
#   out    where the results go
#   here   this folder
.DEFAULT_GOAL := manifest
.SECONDARY:
.SECONDEXPANSION:
MAKEFLAGS += --no-builtin-rules

.. := ../
objpfx := $(out)/
build-shared := yes
pthread-in-libc := yes
libpthread-routines-var := routines
librt-routines-var := routines
have-cxx-thread_local := yes
have-z-execstack := yes
make-test-out = echo $(basename $@)
host-test-program-cmd = $(objpfx)$*

include Makefile
ifeq ($(subdir),nptl)
include ../sysdeps/pthread/Makefile
endif
VPATH := ../sysdeps/pthread

# The installed headers come first; glibc's internal folders only fill gaps.
internal := include sysdeps/unix/sysv/linux/x86_64 sysdeps/unix/sysv/linux sysdeps/x86_64 sysdeps/x86 \
	sysdeps/nptl sysdeps/pthread sysdeps/generic nptl support
flags = -O1 -w -D_GNU_SOURCE -include $(here)/config.h -I$(here) -idirafter .. $(internal:%=-idirafter ../%) \
	-DOBJPFX='"$(objpfx)"' $(CPPFLAGS-$(<F)) $(filter-out -Werror,$(CFLAGS-$(<F)) $(CFLAGS-$(@F)))
log = 2>$@.log
link = -Wl,-rpath,$(out) -Wl,--no-as-needed $(LDFLAGS-$(@F)) $(filter %.o %.so %.a,$^) $(LDLIBS-$(@F))

CPPFLAGS-temp_file.c := -include limits.h
CPPFLAGS-support_descriptors.c := -include limits.h

$(objpfx)%.o: %.c
	$(CC) -std=gnu11 $(flags) -c $< -o $@ $(log)
$(objpfx)%.o: %.cc
	$(CXX) $(flags) -c $< -o $@ $(log)
$(objpfx)%.so: %.c
	$(CC) $(flags) -fPIC -shared $< $(link) -o $@ $(log)

ifeq ($(subdir),support)
manifest: $(libsupport-routines:%=$(objpfx)%.o)
else
# Static programs ignore LD_PRELOAD, and the time64 variants are for 32-bit systems.
wanted := $(sort $(filter-out %-static,$(tests) $(xtests) $(tests-internal) $(tests-container)))

$(wanted:%=$(objpfx)%): $(objpfx)%: $(objpfx)%.o $(objpfx)libsupport.a
	$(CC) $(link) -lm -o $@ $(log)

# A test's command line, as arguments for env(1). The LD_PRELOAD that some ask for only traces malloc.
$(objpfx)%.out: $(objpfx)%
	echo '$(filter-out LD_PRELOAD=%,$($*-ENV)) $< $($*-ARGS)' >$@

manifest: $(objpfx)$(subdir).list $(wanted:%=$(objpfx)%.out)
$(objpfx)$(subdir).list:
	printf '%s\n' $(wanted) >$@
endif
