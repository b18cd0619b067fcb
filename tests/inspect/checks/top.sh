# shellcheck shell=bash disable=SC2016,SC2154,SC2317

terminal() { tmux -u -f /dev/null -S "$work/tmux" "$@"; }
press() { terminal send-keys "$@"; }
is_on_screen() { terminal capture-pane -p >screen && grep -qE -- "$1" screen; }
is_off_screen() { ! is_on_screen "$1"; }
see() { (eventually is_on_screen "$1") || fail "the screen is: $(<screen)"; }
first_row_is() { is_on_screen TID && grep -A 1 TID screen | grep -q "$1"; }

# open_top [OPTION...]: the terminal's shell notes how top left it, and ends by itself.
open_top() {
    need tmux
    LC_ALL=C.UTF-8 SHELL=/bin/sh terminal new-session -d -x 100 -y 24 "trap : INT QUIT; echo before; stty -g >modes
        timeout --foreground $TIME_LIMIT sh -c 'echo \$\$ >top.pid; exec greenshim top -i 0.2 $* $pid'
        status=\$?; stty -g | cmp - modes && echo restored \$status; timeout --foreground $TIME_LIMIT head -n 1"
    see "^process $pid"
}

expect_restored() { # STATUS
    see "^restored $1"
    see ^before
    [[ $(terminal display -p '#{alternate_on}#{cursor_flag}') == 01 ]] || fail "the screen's modes are left changed"
    terminal kill-server
}

top_sorts_filters_and_opens_a_task() {
    stage spinner
    open_top
    see '^Worker 0 '
    eventually first_row_is 'spinner *running'
    press s s s
    see 'NAME\*'
    eventually first_row_is idler
    press r
    eventually first_row_is subject
    press / SLEX BSpace E Enter
    see "Filter 'SLEE': 1 task"
    is_off_screen spinner || fail "not filtered: $(<screen)"
    press Enter
    see '#[0-9]+ +nap at subject.c'
    press Escape
    see TID
    press Escape
    see spinner
    press End Enter
    see 'Task [0-9]+ \(idler\): parked'
    press q
    expect_restored 0
}

top_resizes() {
    stage waits
    open_top --sort name
    see sleeper
    terminal resize-window -x 40 -y 10
    eventually is_off_screen sleeper
    see '^Enter backtrace'
    terminal resize-window -x 2 -y 2
    press Down
    terminal resize-window -x 140 -y 30
    see 'tcp 127.0.0.1:[0-9]+ <-> 127.0.0.1:[0-9]+\)'
    press C-c
    expect_restored 130
}

top_shows_names_as_text() {
    stage names
    open_top
    see '\\x1b\[2J'
    see '线程 {12}parked'
    kill "$(<top.pid)"
    expect_restored 143
}

top_ends_with_the_process() {
    stage rally
    refused 2 'needs a terminal' greenshim top "$pid"
    open_top
    kill "$pid"
    see "^greenshim top: process $pid \(subject\) has"
    expect_restored 1
}

check_each top_sorts_filters_and_opens_a_task top_resizes top_shows_names_as_text top_ends_with_the_process
