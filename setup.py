"""Packaging: the five top-level folders install as subpackages of `conro`."""

from pathlib import Path

from setuptools import find_packages, setup

ROOMS = ["sessionizer", "encoder", "store", "pipeline", "console"]

setup(
    name="conro",
    version="0.1.0",
    description="An insider-threat detector: logs in, rare and explained alerts out.",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.11",
    package_dir={"": "src", **{f"conro.{room}": room for room in ROOMS}},
    packages=[
        "conro",
        *(f"conro.{room}" for room in ROOMS),
        *(f"conro.{room}.{inner}" for room in ROOMS for inner in find_packages(room)),
    ],
    package_data={
        "conro": ["py.typed"],
        "conro.sessionizer.sources": ["*.toml", "*/*.toml"],
        "conro.sessionizer.profiles": ["*.toml"],
        "conro.encoder.reportit": ["*.csv"],
        "conro.console.settings": ["*.toml"],
        "conro.console.desk": ["templates/*"],
    },
    entry_points={"console_scripts": ["conro = conro.console.cli:main"]},
    install_requires=[
        "apache-beam>=2.79,<3",
        "apprise>=1.9",
        "authlib>=1.10",
        "charset-normalizer>=3.4",
        "confluent-kafka>=2.6",
        "duckdb>=1.4",
        "evtx>=0.8",
        "filelock>=3.16",
        "gensim>=4.4",
        "httpx2",
        "itsdangerous>=2.2",
        "jinja2>=3.1.6",
        "joserfc>=1.0",
        "kafka-python[crc32c,lz4,snappy,zstd]>=3.0.13,<3.1",  # pipeline/kafka/batches.py uses its private parts
        "matplotlib>=3.9",
        "numba>=0.61",
        "numpy>=2",
        "orjson>=3.10",
        "pillow>=11",
        "polars>=2",
        "prometheus-client>=0.21",
        "publicsuffixlist>=1.0",
        "pyarrow>=26",
        "pydantic-settings>=2.8",
        "requests>=2.32",
        "rich>=14",
        "safetensors>=0.5",
        "scikit-learn>=1.6",
        "scipy>=1.14",
        "starlette>=0.49",
        "threadpoolctl>=3.8",  # older ones can deadlock beside a thread that imports
        "torch>=2.6",
        "typer>=0.16",
        "tzdata",
        "uvicorn>=0.34",
    ],
    extras_require={
        "cloud": ["obstore>=0.8"],
        "dataflow": ["apache-beam[gcp]", "build", "google-cloud-secret-manager", "obstore>=0.8"],
        "msk": ["aws-msk-iam-sasl-signer-python>=1.0.2"],
        "reportit": ["transformers>=5"],
        "test": [
            "aiosmtpd",
            "aws-msk-iam-sasl-signer-python",
            "google-cloud-secret-manager",
            "hypothesis",
            "import-linter",
            "jsonschema",
            "moto[server,s3]",
            "mypy",
            "obstore>=0.8",
            "ocsf-json-schema",
            "playwright",
            "pytest",
            "pytest-xdist",
            "ruff",
        ],
        "benchmarks": ["lightgbm"],
        # Apart, since Quix Streams holds other packages back.
    },
)
