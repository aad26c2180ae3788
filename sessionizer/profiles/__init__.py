"""Compares each session with what came before it, and keeps that history."""
