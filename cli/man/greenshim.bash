# shellcheck shell=bash
# Completion for greenshim(1). Commands, options and their values come from its --help.

_greenshim_offer() { # WORDS
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_greenshim_offer_pids() {
    _greenshim_offer "$(grep -ls /libgreenshim /proc/[0-9]*/maps | cut -d/ -f3)"
}

_greenshim_help() { # [COMMAND]
    ARGP_HELP_FMT=rmargin=2000 LC_ALL=C "${words[0]/#\~/$HOME}" "$@" --help 2>/dev/null
}

# The name of the value that an option takes, such as FILE or a|b; nothing if it takes none.
_greenshim_value_of() { # OPTION
    awk -v option="$1" '$1 == option "," { $1 = $2; option = $2; sub(/=.*/, "", option) }
        index($1, option "=") == 1 { print substr($1, length(option) + 2); exit }' <<<"$help"
}

_greenshim_offer_options() {
    _greenshim_offer "$(sed -nE '/^Examples:/q; s/^ +(-., )?(--[a-z_-]+=?).*/\2/p' <<<"$help")"
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

_greenshim_offer_value() { # NAME
    case $1 in
    FILE) _filedir ;;
    COMMAND) _greenshim_offer "$(compgen -c -- "$cur")" ;;
    *\|*) _greenshim_offer "${1//|/ }" ;;
    esac
}

# The index in COMP_WORDS of the program to run, if the cursor has reached it. Bash splits at `='.
_greenshim_program_index() {
    local i
    for ((i = 2; i <= COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} != -* ]]; then
            echo "$i" && return
        elif [[ ${COMP_WORDS[i]} == -- ]] && ((i < COMP_CWORD)); then
            echo $((i + 1)) && return
        elif [[ ${COMP_WORDS[i + 1]-} == = ]]; then
            ((i += 2))
        elif [[ $(_greenshim_value_of "${COMP_WORDS[i]}") ]]; then
            ((i += 1))
        fi
    done
}

_greenshim() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split help value program
    _init_completion -s || return
    if ((cword == 1)); then
        _greenshim_offer "$(_greenshim_help | sed -nE '/Commands:/,/Options:/ s/^  ([a-z]+) .*/\1/p')"
        [[ $cur != -* ]] || _greenshim_offer '--help --version'
        return
    fi
    help=$(_greenshim_help "${words[1]}") || return
    [[ ${help%%$'\n'*} != *COMMAND* ]] || program=$(_greenshim_program_index)
    value=$(_greenshim_value_of "$prev")
    if [[ ${program-} ]]; then
        _command_offset "$program"
    elif [[ $value ]]; then
        _greenshim_offer_value "$value"
    elif [[ $cur == -* ]]; then
        _greenshim_offer_options
    elif [[ ${words[1]} == doctor && $cur == */* ]]; then
        _filedir
    else
        _greenshim_offer_pids
        [[ ${words[1]} != doctor || ! $cur ]] || _greenshim_offer_value COMMAND
    fi
}

complete -F _greenshim greenshim
