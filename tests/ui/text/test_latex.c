/* Formulas are shown as Unicode with their meaning, or else exactly as written. */
#include <locale.h>

#include "tests/support/unit.h"
#include "ui/text/code_block.h"
#include "ui/text/latex.h"
#include "ui/text/markdown.h"
#include "ui/text/wrap.h"

enum { WIDE = 20000 };

static void assert_converts(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        SCOPED_BUFFER text = {0};
        latex_to_unicode(span_of(cases[i][0]), &text);
        assert_string_equal(buffer_text(&text), cases[i][1]);
    }
}

/* Streamed a character at a time, and whole. */
static void assert_shows(const char *markdown, const char *expected)
{
    struct span text = span_of(markdown);
    for (int streamed = 0; streamed < 2; streamed++) {
        struct text_flow flow = {0};
        for (size_t end = 0; streamed && end < text.size; end += grapheme_at(text, end).size)
            flow_update_markdown(&flow, (struct span){markdown, end}, WIDE);
        flow_update_markdown(&flow, text, WIDE);
        struct buffer *shown = &flow.rows.styled.text;
        buffer_truncate(shown, shown->size - 1);
        assert_string_equal(buffer_text(shown), expected);
        rows_free(&flow.rows);
    }
}

UNIT_TEST(symbols_scripts_and_alphabets)
{
    static const char *const cases[][2] = {
        {"2\\pi r \\le \\Delta x", "2πr ≤ Δx"},
        {"a\\times b\\to\\pm 5", "a × b → ±5"},
        {"x^{n+1} + a_{i - 1}^2", "xⁿ⁺¹ + aᵢ₋₁²"},
        {"\\sum_{i=1}^{n} i", "∑ᵢ₌₁ⁿ i"},
        {"\\int_0^\\infty e^{-x^2}\\,dx", "∫₀^∞ e^(-x²) dx"},
        {"\\lim_{x\\to 0}f(x)", "lim_(x → 0) f(x)"},
        {"2\\sin^2\\theta + \\log_2(n)", "2 sin² θ + log₂(n)"},
        {"\\forall x \\in \\mathbb{R}^n, x \\not\\in \\mathcal{L}", "∀x ∈ ℝⁿ, x ∉ ℒ"},
        {"\\mathbf{v} \\cdot \\hat{n} = 0.\\overline{36}", "𝐯 · n̂ = 0.3̅6̅"},
        {"\\left( a \\right) \\left\\{ b \\right.", "(a) {b"},
        {"\\boxed{\\text{15\\% of } \\$20}", "[ 15% of $20 ]"},
        {"90^\\circ, 1{,}000, 9.8\\,\\mathrm{m/s^2}", "90°, 1,000, 9.8 m/s²"},
        {"a \\equiv \\binom{n}{k} \\pmod{p}", "a ≡ C(n, k) (mod p)"},
    };
    assert_converts(cases, COUNT_OF(cases));
}

UNIT_TEST(parentheses_keep_the_meaning)
{
    static const char *const cases[][2] = {
        {"\\frac{a+b}{c}", "(a+b)/c"},
        {"\\frac{-b \\pm \\sqrt{b^2 - 4ac}}{2a}", "(-b ± √(b² - 4ac))/(2a)"},
        {"\\frac{n(n+1)}{2}", "n(n+1)/2"},
        {"\\frac{1}{(a)(b)}", "1/((a)(b))"},
        {"\\frac{(a)+(b)}{n!}", "((a)+(b))/n!"},
        {"\\frac{1}{2}mv^2", "(1/2)mv²"},
        {"\\frac12 \\, x", "(1/2) x"},
        {"\\frac{a}{b}^2", "(a/b)²"},
        {"1 \\div \\frac{a}{b}", "1 ÷ (a/b)"},
        {"\\frac{\\frac{a}{b}}{\\frac{c}{d}}", "(a/b)/(c/d)"},
        {"\\frac{\\sin x}{x} = \\sin\\frac{x}{2}", "(sin x)/x = sin(x/2)"},
        {"2\\frac{1}{2}", "2¹⁄₂"},
        {"\\frac{dy}{dx} + \\frac{\\partial f}{\\partial x}", "dy/dx + ∂f/∂x"},
        {"\\sqrt{2}x + \\sqrt{2x} + \\sqrt[3]{8}", "(√2)x + √(2x) + ∛8"},
        {"x\\sqrt[n]{y}", "x(ⁿ√y)"},
        {"x^{2^3} + x^{1/2}", "x^(2³) + x^(1/2)"},
        {"{\\frac{1}{2}}x + {\\sqrt{2}}x + 2{\\frac12}", "(1/2)x + (√2)x + 2¹⁄₂"},
        {"\\mathrm{m/s}^2, {}^{14}C, \\mathbf{\\frac12}x", "m/s², ¹⁴C, (1/2)x"},
        {"x^qy + x^{qy} + x^q_i", "x^q y + x^(qy) + x^(q)ᵢ"},
        {"\\frac{1}{f(x)} + \\frac{1}{n(n+1)}", "1/f(x) + 1/(n(n+1))"},
        {"x^{1 2}", "x^(1 2)"},
    };
    assert_converts(cases, COUNT_OF(cases));
}

UNIT_TEST(environments)
{
    static const char *const cases[][2] = {
        {"\\begin{aligned} f(x) &= a \\\\[2pt] &= b \\\\ \\end{aligned}", "f(x) = a\n     = b"},
        {"A = \\begin{bmatrix} 1 & 2 \\\\ 3 & -4 \\\\ \\end{bmatrix}^T", "A = [1, 2; 3, -4]ᵀ"},
        {"\\begin{cases} x, & \\text{if } x > 0 \\\\ 0 & \\text{else} \\end{cases}",
         "{x, if x > 0; 0, else}"},
    };
    assert_converts(cases, COUNT_OF(cases));
}

UNIT_TEST(each_delimiter_in_each_block)
{
    assert_shows("So $x^2$, $ y_1 $, \\(\\pi\\)\\(n\\), $$a \\ne b$$ and \\boxed{4}.",
                 "So x², y₁, πn, a ≠ b and [ 4 ].");
    assert_shows("Then:\n\\[\na^2\n- b^2\n\\]\n**Done** $5$", "Then:\na² - b²\nDone 5");
    assert_shows("1. **Add $x_1$:**\n   $$\n   \\alpha\n   $$\n2. \\(\\$5\\)",
                 "1. Add x₁:\n   α\n2. $5");
    assert_shows("\\begin{align*}\na &= 1 \\\\\nb &= 2\n\\end{align*}", "a = 1\nb = 2");
    assert_shows("It is $5, so $x$ is $10.", "It is $5, so x is $10.");
    assert_shows("|$|x|$|b|\n|---|---|\n| \\(a | b\\) |", "|x|  b    \n───  ───  \n\\(a  b\\)  ");
}

UNIT_TEST(all_else_is_shown_as_written)
{
    /* clang-format off */
    static const char *const texts[] = {
        "$5 and $10", "$5-$10", "$5 to 10$", "5 $ + 10 $ = 15 $", "$ 5 or $ 10", "US$5, CA$", "$5/$",
        "$HOME/$USER", "$PATH:$HOME", "${a}${b}", "$(a)$(b)", "echo $$ and $$", "\"$a\" \"$@\"",
        "$1$2", "$PATH$", "$file_name$", "^a$|^b$", "s/\\(a\\)/\\1/", "\\([0-9]+\\)", "\\(.*\\)",
        "find \\( -name a \\)", "\\(\\d+\\)", "\\[1\\]", "\\(optional\\)", "$2^10$", "$x^-1$",
        "$\\unknown{x}^2$", "$\\frac{a}$", "$\\frac{a}{b$", "${x^2}^3$", "$\\vec{AB}$", "$A = {1, 2}$",
        "\\(\\text{a \\b}\\)", "\\(x^2", "$$\n\\cancel{x}\n- y\n$$", "$$\nx^2\n\ny\n$$", "$2^(n+1)$",
        "\\[\\begin{pmatrix} 1 \\end{bmatrix}\\]", "\\[2\\begin{aligned} a \\\\ b \\end{aligned}\\]",
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_shows(texts[i], texts[i]);
    assert_shows("`$x^2$`", "$x^2$");
}

UNIT_TEST(code_keeps_its_source)
{
    SCOPED_BUFFER code = {0};
    assert_int_equal(code_block_find(span_of("$$\n~~~tex\n$$\nx^2\n$$\n~~~"), 1, &code), 1);
    assert_string_equal(buffer_text(&code), "$$\nx^2\n$$\n");
}

UNIT_TEST(limits_on_depth_and_size)
{
    SCOPED_BUFFER deep = {0}, large = {0}, text = {0};
    for (int i = 0; i < 1000; i++)
        buffer_append_text(&deep, i < 500 ? "{x" : "}");
    while (large.size <= LATEX_MAX_BYTES)
        buffer_append_text(&large, "x");
    assert_false(latex_to_unicode(buffer_span(&deep), &text));
    assert_false(latex_to_unicode(buffer_span(&large), &text));
    assert_true(latex_to_unicode((struct span){large.data, LATEX_MAX_BYTES}, &text));
}

UNIT_TEST(an_ascii_terminal_gets_the_source)
{
    theme_set_unicode(false);
    assert_shows("$\\alpha^2$", "$\\alpha^2$");
    theme_set_unicode(true);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    theme_set_unicode(true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_scripts_and_alphabets),
        cmocka_unit_test(parentheses_keep_the_meaning),
        cmocka_unit_test(environments),
        cmocka_unit_test(each_delimiter_in_each_block),
        cmocka_unit_test(all_else_is_shown_as_written),
        cmocka_unit_test(code_keeps_its_source),
        cmocka_unit_test(limits_on_depth_and_size),
        cmocka_unit_test(an_ascii_terminal_gets_the_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
