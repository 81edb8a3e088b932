/* Numbers as text. The caller's locale may write a decimal comma, so these use the C locale. */
#include "ir/float_mode.h"
#include "lib/formula/formula.h"

#include <float.h>
#include <locale.h>
#include <stdlib.h>

double ckj_read_number(const char *text, const char **end)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    char *stop = NULL;
    const double number = strtod_l(text, &stop, plain);
    freelocale(plain);
    *end = stop;
    return number;
}

void ckj_write_number(FILE *out, double number)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    const locale_t callers = uselocale(plain);
    char text[32];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    uselocale(callers);
    freelocale(plain);
    fputs(text, out);
}

ckj_status ckj_finish_text(FILE *out, char **text, ckj_error *error)
{
    const bool failed = ferror(out);
    if (fclose(out) == 0 && !failed && *text)
        return CKJ_OK;
    free(*text);
    *text = NULL;
    return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
}
