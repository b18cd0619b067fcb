# Usage: awk -v file=NAME.c -f mutate.awk mutants.txt runtime/NAME.c
# Prints a copy of the source in which each of its mutants can be switched on, and registers them.

FNR == NR {
    if ($0 == "" || /^#/)
        next
    part = lines++ % 3
    if (part == 0 && (wanted = $3 == file)) {
        name[++count] = $1
        scenario[count] = $2
    } else if (part == 1 && wanted) {
        original[count] = $0
    } else if (wanted) {
        replacement[count] = $0
    }
    next
}

FNR == 1 {
    print "#include \"tests/model/mutant.h\""
    for (i = 1; i <= count; i++)
        printf "MUTANT(%s, %s);\n", name[i], scenario[i]
    printf "#line 1 \"%s\"\n", FILENAME
}

{
    for (i = 1; i <= count; i++) {
        if (at = index($0, original[i])) {
            matches[i]++
            choice = "(is_alive(&" name[i] ") ? " replacement[i] " : " original[i] ")"
            $0 = substr($0, 1, at - 1) choice substr($0, at + length(original[i]))
        }
    }
    print
}

END {
    for (i = 1; i <= count; i++) {
        if (matches[i] != 1) {
            printf "%s holds `%s` %d times, not once: update %s in tests/model/mutants.txt\n",
                FILENAME, original[i], matches[i], name[i] >"/dev/stderr"
            stale = 1
        }
    }
    exit stale
}
