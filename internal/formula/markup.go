package formula

func lineBreak([]value) value {
	v := textLiteral(encodedBreak)
	v.hasBreak = true
	return v
}

// escaped looks before it replaces, since each replace copies the text.
func escaped(s *Expr) *Expr {
	return sql(`CASE WHEN contains($1, '&') OR contains($1, '<') OR contains($1, '>') OR contains($1, '"') OR contains($1, '''')`+
		` THEN replace(replace(replace(replace(replace($1, '&', '&amp;'), '<', '&lt;'), '>', '&gt;'), '"', '&quot;'), '''', '&#39;') ELSE $1 END`, s)
}

func spaceIfBlank(s *Expr) *Expr { return sql("CASE WHEN $1 = '' THEN ' ' ELSE $1 END", s) }

// hyperlink is HYPERLINK(url, label, target). Salesforce escapes no URL, and no label that is an image.
func hyperlink(args []value) value {
	label := spaceIfBlank(args[1].sql)
	if args[1].hasImage {
		label = sql("CASE WHEN contains($1, '<img src=') THEN $1 ELSE $2 END", label, escaped(label))
	} else {
		label = escaped(label)
	}
	target := quoted("_blank")
	if len(args) == 3 {
		target = escaped(args[2].sql)
	}
	return text(sql(`concat('<a href="', $1, '" target="', $2, '">', $3, '</a>')`, spaceIfBlank(args[0].sql), target, label)).madeFrom(args...)
}

// image is IMAGE(url, alternate text, height, width).
func image(args []value) value {
	style := quoted("")
	if len(args) == 4 {
		style = sql(`concat(' style="height:', $1, 'px; width:', $2, 'px;"')`, textOfNumber(zeroIfBlank(args[2])).sql, textOfNumber(zeroIfBlank(args[3])).sql)
	}
	v := text(sql(`concat('<img src="', $1, '" alt="', $2, '"', $3, ' border="0"/>')`, spaceIfBlank(args[0].sql), escaped(spaceIfBlank(args[1].sql)), style))
	v = v.madeFrom(args[:2]...)
	v.hasImage = true
	return v
}
