"""The settings of the triage page."""

from pydantic import BaseModel


class DeskSettings(BaseModel):
    mask_names: bool = False
