#include <criterion/criterion.h>

#include "cli/bench/metric.h"
#include "cli/harness/report.h"
#include "cli/term.h"

TestSuite(text, .timeout = 60);

static void expect_text(char *actual, const char *expected)
{
    cr_expect_str_eq(actual, expected);
    g_free(actual);
}

Test(text, nothing_steers_the_terminal)
{
    expect_text(term_text("café 日本"), "café 日本");
    expect_text(term_text("a\033[2J\n\r\177"), "a\\x1b[2J\\n\\x0d\\x7f");
    expect_text(term_text("\xc2\x9b \xff \xe2\x80"), "\\u009b \\xff \\xe2\\x80");
    expect_text(term_text((char[]){'\xe2', '\x80', '\xae', '\0'}), "\\u202e");
    expect_text(term_lines("a\r\n\tb\rc"), "a\n\tb\\x0dc");
}

Test(text, markup_has_only_what_xml_allows)
{
    expect_text(report_markup("<a b=\"&\">\001\xef\xbf\xbf"), "&lt;a b=&quot;&amp;&quot;&gt;\\x01\\uffff");
}

Test(text, a_shell_line_splits_into_the_same_words)
{
    char *words[] = {"./a", "--n=1", "", "it's", "$(b) `c` *", "d\ne", NULL};
    g_autofree char *line = report_shell_line(words);
    g_auto(GStrv) parsed = NULL;
    cr_assert(g_shell_parse_argv(line, NULL, &parsed, NULL));
    cr_expect(g_strv_equal((const char **)parsed, (const char **)words), "%s", line);
    cr_expect(g_str_has_prefix(line, "./a --n=1 '' "));
}

Test(text, figures_get_three_digits_and_a_unit)
{
    expect_text(metric_format(41349, "1/s"), "41.3k/s");
    expect_text(metric_format(0.02, "1/s"), "0.0200/s");
    expect_text(metric_format(250e-6, "s"), "250 µs");
    expect_text(metric_format(1.5, "s"), "1.50 s");
    expect_text(metric_format(3 << 29, "B"), "1.50 GiB");
    expect_text(metric_format(4, ""), "4");
    expect_text(metric_format(0.0123, ""), "0.0123");
    expect_text(metric_format(0, "s"), "0");
}
