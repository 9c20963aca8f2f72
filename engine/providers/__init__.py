"""Model providers. Only this package knows a vendor's wire format."""
