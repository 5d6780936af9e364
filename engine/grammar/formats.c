#include "engine/grammar/formats.h"

/* clang-format off */

#define HEX "[0-9A-Fa-f]"
#define ALPHANUMERIC "[A-Za-z0-9]"

/* RFC 3339, less the year 0 and leap seconds, which most parsers refuse. */
#define YEAR "(000[1-9]|00[1-9]\\d|0[1-9]\\d\\d|[1-9]\\d{3})"
#define MULTIPLE_OF_4 "(0[48]|[2468][048]|[13579][26])"
#define LEAP_YEAR "(\\d\\d" MULTIPLE_OF_4 "|" MULTIPLE_OF_4 "00)"
#define MONTH_DAY "((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|" \
                  "(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
#define DATE "(" YEAR "-" MONTH_DAY "|" LEAP_YEAR "-02-29)"
#define HOUR_MINUTE "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME HOUR_MINUTE ":[0-5]\\d(\\.\\d+)?([Zz]|[+-]" HOUR_MINUTE ")"
#define DURATION_DATE "(\\d+D|\\d+M(\\d+D)?|\\d+Y(\\d+M(\\d+D)?)?)"
#define DURATION_TIME "T(\\d+S|\\d+M(\\d+S)?|\\d+H(\\d+M(\\d+S)?)?)"
#define DURATION "P(" DURATION_DATE "(" DURATION_TIME ")?|" DURATION_TIME "|\\d+W)"

/* RFC 3986. */
#define OCTET "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define IPV4 OCTET "(\\." OCTET "){3}"
#define GROUP HEX "{1,4}"
#define GROUPS(count) "(" GROUP ":){" #count "}"
#define ELIDED_AFTER(most) "((" GROUP ":){0," #most "}" GROUP ")?::"
#define IPV6 "((" GROUPS(6) "|::" GROUPS(5) "|" ELIDED_AFTER(0) GROUPS(4) "|" \
             ELIDED_AFTER(1) GROUPS(3) "|" ELIDED_AFTER(2) GROUPS(2) "|" \
             ELIDED_AFTER(3) GROUPS(1) "|" ELIDED_AFTER(4) ")(" GROUP ":" GROUP "|" IPV4 ")|" \
             ELIDED_AFTER(5) GROUP "|" ELIDED_AFTER(6) ")"

/* `wide` is the characters past ASCII that may stand unescaped: none in a URI. */
#define URI_SAFE "\\w.~!$&'()*+,;=\\-"
#define URI_CHARACTER(more) "([" URI_SAFE more "]|%" HEX HEX ")"
#define HOST(wide) "(\\[(" IPV6 "|[Vv]" HEX "+\\.[" URI_SAFE ":]+)\\]|" URI_CHARACTER(wide) "*)"
#define AUTHORITY(wide) "(" URI_CHARACTER(":" wide) "*@)?" HOST(wide) "(:\\d*)?"
#define SEGMENTS(wide) "(/" URI_CHARACTER(":@/" wide) "*)?"
#define PATH(first, wide) URI_CHARACTER(first wide) "+" SEGMENTS(wide)
#define HIERARCHY(first, wide) "(//" AUTHORITY(wide) SEGMENTS(wide) "|" \
                               "/(" PATH(":@", wide) ")?|" PATH(first, wide) ")?"
#define SUFFIX(mark, wide) "(" mark URI_CHARACTER(":@/?" wide) "*)?"
#define QUERY_FRAGMENT(wide) SUFFIX("\\?", wide) SUFFIX("#", wide)
#define URI(wide) "[A-Za-z][A-Za-z0-9+.-]*:" HIERARCHY(":@", wide) QUERY_FRAGMENT(wide)
#define URI_REFERENCE(wide) "(" URI(wide) "|" HIERARCHY("@", wide) QUERY_FRAGMENT(wide) ")"

/* RFC 3987, as far as Unicode's planes are in use. */
#define IRI_WIDE "\\xA0-\\uD7FF\\uF900-\\uFDCF\\uFDF0-\\uFFEF" \
                 "\\u{10000}-\\u{1FFFD}\\u{20000}-\\u{2FFFD}\\u{30000}-\\u{3FFFD}"

/* RFC 6570. */
#define VARIABLE_PART "(\\w|%" HEX HEX ")+"
#define VARIABLE VARIABLE_PART "(\\." VARIABLE_PART ")*(:[1-9]\\d{0,3}|\\*)?"
#define URI_TEMPLATE "([!#$&(-;=?-\\[\\]_a-z~" IRI_WIDE "]|%" HEX HEX \
                     "|\\{[+#./;?&]?" VARIABLE "(," VARIABLE ")*\\})*"

/* RFC 1123, less the labels in Punycode, whose validity no pattern can tell. */
#define LABEL ALPHANUMERIC "([A-Za-z0-9-]{0,61}" ALPHANUMERIC ")?"
#define DOMAIN LABEL "(\\." LABEL ")*"
#define HOSTNAME "(?!(.*\\.)?[Xx][Nn]--)" DOMAIN

/* RFC 5321. */
#define ATOM "[\\w!#$%&'*+/=?^`{|}~-]+"
#define QUOTED "\"([ !#-\\[\\]-~]|\\\\[ -~])*\""
#define EMAIL "(" ATOM "(\\." ATOM ")*|" QUOTED ")@(" DOMAIN "|\\[(" IPV4 "|IPv6:" IPV6 ")\\])"

/* RFC 6901. */
#define POINTER "(/([^/~]|~[01])*)*"

/* clang-format on */

#define WHOLE(text) .pattern = "^" text "$"

static const struct string_format formats[] = {
    {"date", WHOLE(DATE)},
    {"time", WHOLE(TIME)},
    {"date-time", WHOLE(DATE "[Tt]" TIME)},
    {"duration", WHOLE(DURATION)},
    {"email", WHOLE(EMAIL)},
    {"hostname", WHOLE(HOSTNAME), .max_length = 253},
    {"ipv4", WHOLE(IPV4)},
    {"ipv6", WHOLE(IPV6)},
    {"uuid", WHOLE(HEX "{8}(-" HEX "{4}){3}-" HEX "{12}")},
    {"uri", WHOLE(URI(""))},
    {"uri-reference", WHOLE(URI_REFERENCE(""))},
    {"iri", WHOLE(URI(IRI_WIDE))},
    {"iri-reference", WHOLE(URI_REFERENCE(IRI_WIDE))},
    {"uri-template", WHOLE(URI_TEMPLATE)},
    {"json-pointer", WHOLE(POINTER)},
    {"relative-json-pointer", WHOLE("(0|[1-9]\\d*)(#|" POINTER ")")},
    {.name = "idn-email"},
    {.name = "idn-hostname"},
    {.name = "regex"},
};

const struct string_format *string_format_find(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (span_equals(name, formats[i].name))
            return &formats[i];
    return NULL;
}
