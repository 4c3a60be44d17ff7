#!/usr/bin/env python3
"""Write new secrets for compose.yaml to the file named, or to .env beside it."""

import base64
import secrets
import sys
from pathlib import Path

NAMES = "ADMIN_PASSWORD API_SECRET_KEY JWT_SECRET POSTGRES_PASSWORD REDIS_PASSWORD S3_ACCESS_KEY S3_SECRET_KEY"


def main(file: Path) -> None:
    values = {name: secrets.token_hex(32 if name == "JWT_SECRET" else 16) for name in NAMES.split()}
    values["FERNET_KEY"] = base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()
    try:
        file.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        sys.exit(f"{file} exists. It is kept, since the database and its stored connections need those secrets.")
    file.write_text("".join(f"{name}={value}\n" for name, value in values.items()))
    print(f"Wrote {file}. Airflow's login is admin, with ADMIN_PASSWORD from that file.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name(".env"))
