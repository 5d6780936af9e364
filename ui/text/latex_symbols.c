#include "ui/text/latex_symbols.h"

#include <ctype.h>
#include <utf8proc.h>

#include "ui/text/wrap.h"

/* Each list has entries of the form " NAME=TEXT", or " NAME" for a name that is its own text, and
 * ends with a space. */
static const char *const symbols[] = {
    [MATH_LETTER] =
        " alpha=α beta=β gamma=γ delta=δ epsilon=ϵ varepsilon=ε zeta=ζ eta=η theta=θ vartheta=ϑ"
        " iota=ι kappa=κ lambda=λ mu=μ nu=ν xi=ξ pi=π varpi=ϖ rho=ρ varrho=ϱ sigma=σ varsigma=ς"
        " tau=τ upsilon=υ phi=ϕ varphi=φ chi=χ psi=ψ omega=ω Gamma=Γ Delta=Δ Theta=Θ Lambda=Λ Xi=Ξ"
        " Pi=Π Sigma=Σ Upsilon=Υ Phi=Φ Psi=Ψ Omega=Ω ell=ℓ hbar=ℏ aleph=ℵ Re=ℜ Im=ℑ partial=∂"
        " nabla=∇ forall=∀ exists=∃ nexists=∄ neg=¬ lnot=¬ angle=∠ triangle=△ ",
    [MATH_ORDINARY] = " infty=∞ emptyset=∅ varnothing=∅ ldots=… dots=… cdots=⋯ vdots=⋮ ddots=⋱"
                      " prime=′ degree=° top=⊤ bot=⊥ dagger=† square=□ blacksquare=■ checkmark=✓"
                      " vert=| Vert=‖ |=‖ % $ # & _ ",
    [MATH_BINARY] = " times=× cdot=· pm=± mp=∓ ast=∗ star=⋆ circ=∘ bullet=∙ oplus=⊕ ominus=⊖"
                    " otimes=⊗ odot=⊙ cup=∪ cap=∩ setminus=∖ wedge=∧ land=∧ vee=∨ lor=∨ ",
    [MATH_DIVISION] = " div=÷ bmod=mod mod ",
    [MATH_RELATION] =
        " le=≤ leq=≤ leqslant=≤ ge=≥ geq=≥ geqslant=≥ lt=< gt=> ne=≠ neq=≠ approx=≈ equiv=≡ sim=∼"
        " simeq=≃ cong=≅ propto=∝ ll=≪ gg=≫ prec=≺ succ=≻ in=∈ notin=∉ ni=∋ subset=⊂ subseteq=⊆"
        " subsetneq=⊊ supset=⊃ supseteq=⊇ mid=| nmid=∤ parallel=∥ perp=⊥ vdash=⊢ models=⊨"
        " coloneqq=≔ to=→ rightarrow=→ leftarrow=← gets=← leftrightarrow=↔ Rightarrow=⇒"
        " Leftarrow=⇐ Leftrightarrow=⇔ implies=⇒ impliedby=⇐ iff=⇔ mapsto=↦ longrightarrow=→"
        " longleftarrow=← Longrightarrow=⇒ Longleftrightarrow=⇔ uparrow=↑ downarrow=↓"
        " rightleftharpoons=⇌ therefore=∴ because=∵ ",
    [MATH_PUNCTUATION] = " colon=: ",
    [MATH_OPEN] = " { lbrace={ langle=⟨ lfloor=⌊ lceil=⌈ lvert=| lVert=‖ ",
    [MATH_CLOSE] = " } rbrace=} rangle=⟩ rfloor=⌋ rceil=⌉ rvert=| rVert=‖ ",
    [MATH_FUNCTION] = " sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth exp log ln"
                      " lg det dim ker deg gcd arg min max sup inf Pr ",
    [MATH_LARGE] = " sum=∑ prod=∏ int=∫ iint=∬ iiint=∭ oint=∮ bigcup=⋃ bigcap=⋂ bigoplus=⨁ lim"
                   " limsup liminf ",
    [MATH_SPACE] = " , ; : quad qquad ",
};

static const char accents[] = " hat=\u0302 widehat=\u0302 tilde=\u0303 widetilde=\u0303 bar=\u0304"
                              " overline=\u0305 dot=\u0307 ddot=\u0308 check=\u030C vec=\u20D7 ";

static const char superscripts[] =
    " 0=⁰ 1=¹ 2=² 3=³ 4=⁴ 5=⁵ 6=⁶ 7=⁷ 8=⁸ 9=⁹ +=⁺ -=⁻ ==⁼ (=⁽ )=⁾ a=ᵃ b=ᵇ c=ᶜ d=ᵈ e=ᵉ f=ᶠ g=ᵍ h=ʰ"
    " i=ⁱ j=ʲ k=ᵏ l=ˡ m=ᵐ n=ⁿ o=ᵒ p=ᵖ r=ʳ s=ˢ t=ᵗ u=ᵘ v=ᵛ w=ʷ x=ˣ y=ʸ z=ᶻ N=ᴺ T=ᵀ ⊤=ᵀ ∘=° ′ ";
static const char subscripts[] =
    " 0=₀ 1=₁ 2=₂ 3=₃ 4=₄ 5=₅ 6=₆ 7=₇ 8=₈ 9=₉ +=₊ -=₋ ==₌ (=₍ )=₎ a=ₐ e=ₑ h=ₕ i=ᵢ j=ⱼ k=ₖ l=ₗ m=ₘ"
    " n=ₙ o=ₒ p=ₚ r=ᵣ s=ₛ t=ₜ u=ᵤ v=ᵥ x=ₓ ";

/* Unicode's mathematical alphabets have gaps where a letter was encoded earlier. */
static const struct {
    int32_t capital_a; /* the small letters follow the capitals */
    const char *exceptions;
} alphabets[] = {
    [ALPHABET_BOLD] = {0x1D400, " "},
    [ALPHABET_SCRIPT] = {0x1D49C, " B=ℬ E=ℰ F=ℱ H=ℋ I=ℐ L=ℒ M=ℳ R=ℛ e=ℯ g=ℊ o=ℴ "},
    [ALPHABET_DOUBLE_STRUCK] = {0x1D538, " C=ℂ H=ℍ N=ℕ P=ℙ Q=ℚ R=ℝ Z=ℤ 1=𝟙 "},
};

enum {
    LATIN_LETTERS = 26,
    LONG_SOLIDUS = 0x338,
    ALPHA = 0x3B1,
    OMEGA = 0x3C9,
    BOLD_ALPHA = 0x1D6C2,
};

/* Empty if the list lacks the name. */
static struct span look_up(const char *list, struct span name)
{
    for (const char *at = list; name.size > 0 && (at = strchr(at + 1, *name.data));) {
        if (at[-1] != ' ' || strncmp(at, name.data, name.size) != 0 || at[name.size] == '\0')
            continue;
        const char *rest = at + name.size;
        if (*rest == ' ')
            return (struct span){at, name.size};
        if (*rest == '=')
            return (struct span){rest + 1, strcspn(rest + 1, " ")};
    }
    return span_of("");
}

struct math_symbol latex_symbol(struct span name)
{
    if (span_equals(name, " ") || span_equals(name, "\n"))
        return (struct math_symbol){name, MATH_SPACE};
    for (enum math_class class = MATH_LETTER; class <= MATH_SPACE; class ++) {
        struct span text = look_up(symbols[class], name);
        if (text.size > 0)
            return (struct math_symbol){text, class};
    }
    return (struct math_symbol){span_of(""), MATH_NONE};
}

struct span latex_accent(struct span name)
{
    return look_up(accents, name);
}

bool latex_append_script(struct buffer *out, struct span text, bool superscript)
{
    size_t start = out->size;
    for (size_t at = 0, size; at < text.size; at += size) {
        size = grapheme_decode(text, at, &(int32_t){0});
        /* Only a space between two words or numbers has a meaning. */
        if (text.data[at] == ' ' && at > 0 && at + 1 < text.size &&
            !(isalnum((unsigned char)text.data[at - 1]) &&
              isalnum((unsigned char)text.data[at + 1])))
            continue;
        struct span form =
            look_up(superscript ? superscripts : subscripts, (struct span){text.data + at, size});
        if (form.size == 0) {
            buffer_truncate(out, start);
            return false;
        }
        buffer_append(out, form.data, form.size);
    }
    return true;
}

static void append_character(struct buffer *out, int32_t character)
{
    utf8proc_uint8_t bytes[4];
    buffer_append(out, bytes, (size_t)utf8proc_encode_char(character, bytes));
}

bool latex_append_negated(struct buffer *out, struct span relation)
{
    utf8proc_int32_t pair[] = {0, LONG_SOLIDUS};
    grapheme_decode(relation, 0, &pair[0]);
    bool composes = utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE) == 1;
    if (composes)
        append_character(out, pair[0]);
    return composes;
}

bool latex_is_script(struct span character)
{
    return character.size > 1 &&
           (memmem(superscripts, sizeof superscripts, character.data, character.size) ||
            memmem(subscripts, sizeof subscripts, character.data, character.size)) &&
           !span_equals(character, "⊤") && !span_equals(character, "∘");
}

bool latex_append_in_alphabet(struct buffer *out, struct span text, enum math_alphabet alphabet)
{
    for (size_t at = 0, size; at < text.size; at += size) {
        int32_t character;
        size = grapheme_decode(text, at, &character);
        struct span exception =
            look_up(alphabets[alphabet].exceptions, (struct span){text.data + at, size});
        utf8proc_category_t category = utf8proc_category(character);
        if (exception.size > 0)
            grapheme_decode(exception, 0, &character);
        else if (character >= 'A' && character <= 'Z')
            character += alphabets[alphabet].capital_a - 'A';
        else if (character >= 'a' && character <= 'z')
            character += alphabets[alphabet].capital_a + LATIN_LETTERS - 'a';
        else if (character >= ALPHA && character <= OMEGA && alphabet == ALPHABET_BOLD)
            character += BOLD_ALPHA - ALPHA;
        else if (category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL)
            return false;
        append_character(out, character);
    }
    return true;
}
