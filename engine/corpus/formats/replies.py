"""Remove quoted replies and signatures from the body of a message."""

import re

from engine.corpus.context import RemovalLog
from engine.corpus.removals import RemovalReason

# An attribution ends in a colon, and has an address, a date with a time, or only a name and a verb.
_ATTRIBUTION = (
    r"(?:(?:On|Am|Le|El|Em|Il|Op) .{0,100}\d.{0,100}[^.!?:\n]\n)?"
    r"(?=.*@\w|(?=.*\d:\d\d).*(?:\d{4}|\d[./]\d\d?[./]\d)|(?:[A-Z]\S* ){0,3}(?:wrote|writes):)"
    r".{1,200}[:：] *\n+(?=>)"
)
_ATTRIBUTED_QUOTE = re.compile(f"^{_ATTRIBUTION}", re.MULTILINE)
_QUOTE = re.compile(rf"^(?:{_ATTRIBUTION})?(?:>.*\n?)+", re.MULTILINE)
_FROM_FIELD = r"\*?(?:From|Von|De|Da|Van|От|发件人|差出人) ?[:：]"
_DATE_FIELD = (
    r"\*?(?:Sent|Date|Gesendet|Envoyé|Enviado(?: el)?|Inviato|Verzonden|Отправлено"
    r"|发送时间|送信日時) ?[:：]"
)
_SUBJECT_FIELD = r"\*?(?:Subject|Betreff|Objet|Asunto|Assunto|Oggetto|Onderwerp|Тема|主题|件名)"
# An earlier message without quote markers, or a list archive's notice, runs to the end of the body.
_TRAILER = re.compile(
    r"^(?:-{2,} ?(?:Original Message|Forwarded Message|next part) ?-{2,}|Begin forwarded message:"
    rf"|(?:[-_]{{5}}.*\n++{_FROM_FIELD}|{_FROM_FIELD}(?=.*@|(?:.*\n){{2,8}}{_SUBJECT_FIELD}))"
    rf".+\n+{_DATE_FIELD})(?s:.*)",
    re.MULTILINE | re.IGNORECASE,
)
# RFC 3676 defines "-- ". Editors strip its space, so "--" counts too, above the last few words if
# they are one line or have contact details. A postscript is no part of a signature.
_SIGNATURE = re.compile(
    r"^(?:-- \n(?s:.*?)(?=^P\.?S\b|\Z)"
    r"|--(?=\n.*\s*\Z|(?s:.{0,400}?)(?:[\d@]|www\.|://))(?:\n(?:\S++ *+){1,6}+(?<![.!?])){1,6}\s*\Z"
    r"|Sent from my (?:iP(?:hone|ad)|Android|Galaxy|Samsung|BlackBerry|phone)\b.{0,30}$)",
    re.MULTILINE,
)


def remove_quotes_and_signatures(body: str, is_reply: bool, log: RemovalLog) -> str:
    """Return the sender's own text. Lines that start with ">" go only from a reply.

    `is_reply` is True if the headers say so. An attribution line above a quote says so too.
    """
    reason = RemovalReason.QUOTED_MAIL
    body = log.remove_matches(reason, body, _TRAILER)
    has_quotes = ">" in body and (is_reply or _ATTRIBUTED_QUOTE.search(body))
    spans = (quote.span() for quote in _QUOTE.finditer(body)) if has_quotes else ()
    own_texts = log.split_at_spans(reason, body, spans)
    return "\n".join(log.remove_matches(reason, text, _SIGNATURE) for text in own_texts).strip("\n")
