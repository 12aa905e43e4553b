//! The buffers of SMTP and the mail that it carries.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    HELO = bytes(TO_SERVER, &["smtp.helo"], "the name in `HELO` or `EHLO`");
    MAIL_FROM = bytes(TO_SERVER, &["smtp.mail_from"], "the address in `MAIL FROM`");
    RECIPIENT = bytes(TO_SERVER, &["smtp.rcpt_to"], "the address in each `RCPT TO`");
    EMAIL_FROM = bytes(TO_SERVER, &["email.from"], "the `From` header");
    EMAIL_TO = bytes(TO_SERVER, &["email.to"], "the `To` header");
    EMAIL_CC = bytes(TO_SERVER, &["email.cc"], "the `Cc` header");
    EMAIL_SUBJECT = bytes(TO_SERVER, &["email.subject"], "the `Subject` header");
    EMAIL_DATE = bytes(TO_SERVER, &["email.date"], "the `Date` header");
    EMAIL_MESSAGE_ID = bytes(TO_SERVER, &["email.message_id"], "the `Message-ID` header");
    EMAIL_MAILER = bytes(TO_SERVER, &["email.x_mailer"], "the `X-Mailer` header");
    EMAIL_RECEIVED = bytes(TO_SERVER, &["email.received"], "each `Received` header");
    EMAIL_URL = bytes(TO_SERVER, &["email.url"],
        "each web link in the text, in lower case and without its scheme");
}
