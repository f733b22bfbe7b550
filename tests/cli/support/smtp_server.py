"""An SMTP server on loopback. It prints its port, then each email as JSON, until its input closes."""

import asyncio
import base64
import email
import email.policy
import json
import sys

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

PASSWORD = b"hush@hush/1"


class Printer:
    async def handle_DATA(self, _server: SMTP, session: Session, envelope: Envelope) -> str:
        content = envelope.original_content or b""
        message = email.message_from_bytes(content, policy=email.policy.default)
        text = message.get_body()
        assert text is not None
        received: dict[str, object] = {
            "authenticated": bool(session.authenticated),
            "recipients": envelope.rcpt_tos,
            "headers": sorted(message.keys()),
            "subject": message["subject"],
            "body": text.get_content().replace("\r\n", "\n").strip(),
        }
        if message.is_multipart():
            received["attachments"] = [
                [part.get_filename(), base64.b64encode(part.get_content()).decode()]
                for part in message.iter_attachments()
            ]
        print(json.dumps(received), flush=True)
        return "250 OK"


def authenticate(
    _server: SMTP, _session: Session, _envelope: Envelope, _mechanism: str, login: LoginPassword
) -> AuthResult:
    if login.password == PASSWORD:
        return AuthResult(success=True)
    # A careless server repeats what it was given.
    refusal = f"535 no {login.login.decode()} with {login.password.decode()}"
    return AuthResult(success=False, handled=False, message=refusal)


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(Printer(), hostname="test", authenticator=authenticate, auth_require_tls=False),
        "127.0.0.1",
        0,
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
