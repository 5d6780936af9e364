#include "app/index/synonyms.h"

/* Model-written. */
static const char *const groups[] = {
    "delete remove erase unlink rm ",
    "directory folder dir ",
    "create make build construct generate ",
    "big large huge ",
    "biggest largest greatest maximum max ",
    "smallest least minimum min ",
    "small tiny little ",
    "limit maximum max most cap bound ",
    "error failure fail fault exception ",
    "wrong invalid bad incorrect malformed mismatch ",
    "broken corrupt damaged ",
    "check verify validate test ",
    "checksum hash digest crc ",
    "memory ram ",
    "disk storage drive ",
    "save store persist keep ",
    "load read ",
    "write output emit ",
    "show display print echo ",
    "hide conceal mask ",
    "find search locate lookup ",
    "choose pick select ",
    "start begin launch ",
    "stop halt end terminate abort cancel ",
    "quit exit leave ",
    "run execute invoke ",
    "wait block sleep ",
    "retry try attempt ",
    "timeout deadline expire stall ",
    "configuration config setting preference ",
    "option flag switch ",
    "argument arg parameter param ",
    "variable var ",
    "environment env ",
    "function func method routine ",
    "string str text ",
    "integer int ",
    "number num count ",
    "list array sequence ",
    "dictionary dict map mapping ",
    "item element entry member ",
    "length len size ",
    "index idx position offset ",
    "temporary temp tmp ",
    "initialize init setup ",
    "allocate alloc malloc ",
    "free release deallocate ",
    "copy clone duplicate ",
    "move rename ",
    "change modify edit alter update ",
    "replace substitute overwrite ",
    "add append insert ",
    "join concatenate merge combine ",
    "split separate divide ",
    "strip trim ",
    "sort order rank ",
    "compare cmp diff ",
    "equal same identical ",
    "similar close near approximate ",
    "convert transform translate ",
    "parse decode deserialize ",
    "encode serialize ",
    "escape quote ",
    "compress zip gzip deflate ",
    "extract unpack decompress unzip ",
    "download fetch pull retrieve ",
    "send transmit post ",
    "receive recv ",
    "request req ",
    "response reply answer ",
    "message msg ",
    "conversation chat dialogue ",
    "connection conn socket ",
    "address addr url ",
    "authentication auth login credential ",
    "password passwd passphrase secret ",
    "permission privilege access ",
    "secure safe ",
    "encrypt cipher tls ssl ",
    "allow permit accept enable ",
    "prevent forbid refuse reject deny disable ",
    "ignore skip suppress omit ",
    "default fallback ",
    "previous prev earlier last ",
    "current present ",
    "old stale obsolete ",
    "fast quick speed performance ",
    "slow latency delay ",
    "thread worker ",
    "parallel concurrent ",
    "asynchronous async ",
    "lock mutex ",
    "cpu processor core ",
    "terminal tty console ",
    "command cmd ",
    "database db ",
    "document doc documentation manual ",
    "library lib package module ",
    "dependency prerequisite requirement depend ",
    "version release ",
    "source src ",
    "destination dest dst target ",
    "buffer buf ",
    "character char ",
    "regex regexp pattern ",
    "multiple multi several ",
    "whole entire everything recursive ",
    "empty blank ",
    "whitespace space ",
    "frequent common ",
    "probability weight likelihood ",
    "color colour ",
    "image picture photo ",
    "log trace ",
    "warning warn ",
    "callback handler hook listener ",
    "cycle circular recursive loop ",
    "cost price fee ",
    "buy purchase ",
    "employee staff ",
    "customer client ",
    "holiday vacation ",
};

static bool is_form_of(struct span word, struct span base)
{
    static const struct {
        const char *dropped, *added;
    } endings[] = {{"", ""},    {"", "s"},    {"", "es"},   {"", "ed"},  {"", "ing"},
                   {"e", "ed"}, {"e", "ing"}, {"y", "ies"}, {"y", "ied"}};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t stem = base.size - strlen(endings[i].dropped);
        if (stem <= word.size && memcmp(word.data, base.data, stem) == 0 &&
            span_equals((struct span){base.data + stem, base.size - stem}, endings[i].dropped) &&
            span_equals((struct span){word.data + stem, word.size - stem}, endings[i].added))
            return true;
    }
    return false;
}

size_t synonyms_of(struct span word, struct span synonyms[SYNONYMS_MAX])
{
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        size_t count = 0;
        bool holds_word = false;
        for (const char *at = groups[i], *end; (end = strchr(at, ' ')); at = end + 1) {
            struct span member = {at, (size_t)(end - at)};
            if (is_form_of(word, member))
                holds_word = true;
            else if (count < SYNONYMS_MAX)
                synonyms[count++] = member;
        }
        if (holds_word)
            return count;
    }
    return 0;
}
