package document

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const compoundStart = "\xd0\xcf\x11\xe0"

// Unreadable names a format that people often send and that has no reader here, with a way round. It is nil for any other.
func Unreadable(data []byte) error {
	if bytes.HasPrefix(data, []byte(compoundStart)) {
		return unreadableCompound(data)
	}
	if len(data) < 12 || string(data[4:8]) != "ftyp" {
		return nil
	}
	switch brand := string(data[8:12]); {
	case slices.Contains([]string{"heic", "heix", "hevc", "mif1", "msf1"}, brand):
		return unreadable("a HEIC photo, as iPhones take them", "it to be sent as a photo and not as a file, or as a JPEG", "Python's pillow-heif")
	case brand == "avif":
		return unreadable("an AVIF image", "a JPEG or a screenshot", "Python's pillow")
	}
	return nil
}

// unreadableCompound tells Microsoft's older formats apart by the names of their streams, which are in UTF-16.
func unreadableCompound(data []byte) error {
	holds := func(stream string) bool {
		return bytes.Contains(data, []byte(strings.Join(strings.Split(stream, ""), "\x00")+"\x00"))
	}
	switch {
	case holds("EncryptedPackage"):
		return errors.New("this Office file has a password; ask for a copy saved without one")
	case holds("__substg1.0"):
		return unreadable("an Outlook message (.msg)", "the mail to be forwarded", "Python's extract-msg")
	case holds("PowerPoint Document"):
		return unreadable("a PowerPoint 97-2003 file (.ppt)", "a copy saved as .pptx or PDF", "LibreOffice, if it is installed")
	case holds("WordDocument"):
		return unreadable("a Word 97-2003 document (.doc)", "a copy saved as .docx or PDF", "LibreOffice, if it is installed")
	case holds("Workbook"), holds("Book"):
		return unreadable("an Excel 97-2003 workbook (.xls)", "a copy saved as .xlsx or CSV", "Python's xlrd")
	default:
		return errors.New("this is an old Office file, which cannot be read here; ask for a copy saved as .docx, .xlsx, .pptx or PDF")
	}
}

func unreadable(format, ask, converter string) error {
	return fmt.Errorf("this is %s, which cannot be read here; convert it in the terminal with %s, or ask for %s", format, converter, ask)
}
