//! A recursive-descent parser. It stops at the first error of grammar, and words it as cel-go's
//! generated parser does.

use super::lexer::{Class, Token, tokenize};
use super::{Element, Expr, Kind, Literal, Selection, macros};
use crate::error::Issue;
use crate::schema::escaping::is_reserved;

/// cel-go's limits. They also bound the recursion of everything that walks the tree.
const MAX_CHARACTERS: usize = 100_000;
const MAX_DEPTH: usize = 250;

/// The binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 5] =
    [&["||"], &["&&"], &["<", "<=", ">=", ">", "==", "!=", "in"], &["+", "-"], &["*", "/", "%"]];

const LITERALS: &str = "'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES";
const OPERAND_STARTS: &str = "'[', '{', '(', '.', '-', '!'";

type Parsed<T = Expr> = Result<T, Issue>;

pub(crate) fn parse(source: &str) -> Result<Expr, Vec<Issue>> {
    let size = source.chars().count();
    if size > MAX_CHARACTERS {
        return Err(vec![Issue::of_whole(format!(
            "expression code point size exceeds limit: size: {size}, limit {MAX_CHARACTERS}"
        ))]);
    }
    let mut issues = Vec::new();
    let tokens = tokenize(source, &mut issues);
    let end = Token { class: Class::End, text: "<EOF>", offset: source.len() };
    let mut parser = Parser { tokens, end, position: 0, depth: 0, issues };
    match parser.whole() {
        Ok(expr) if parser.issues.is_empty() => return Ok(expr),
        Ok(_) => {}
        Err(issue) => parser.issues.push(issue),
    }
    Err(parser.issues)
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    end: Token<'a>,
    position: usize,
    depth: usize,
    /// Errors that do not stop it.
    issues: Vec<Issue>,
}

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Parsed {
        let expr = self.expr()?;
        if self.peek(0).class == Class::End {
            return Ok(expr);
        }
        Err(self.unexpected("<EOF>", self.peek(1).class == Class::End))
    }

    fn expr(&mut self) -> Parsed {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Issue::of_whole(format!(
                "expression recursion limit exceeded: {MAX_DEPTH}"
            )));
        }
        let mut expr = self.binary(0)?;
        if let Some(offset) = self.take("?") {
            let if_true = self.binary(0)?;
            self.expect(":")?;
            expr = Expr::new(offset, Kind::Conditional([expr, if_true, self.expr()?].into()));
        }
        self.depth -= 1;
        bounded(expr)
    }

    /// Operands joined by operators of that level of precedence, or tighter.
    fn binary(&mut self, min_level: usize) -> Parsed {
        let mut left = self.unary()?;
        let level_of = |token: &Token| PRECEDENCE.iter().position(|it| it.contains(&token.text));
        while let Some(level) = level_of(self.peek(0)).filter(|level| *level >= min_level) {
            let Token { text: operator, offset, .. } = self.advance();
            let mut operands = vec![left, self.binary(level + 1)?];
            while level < 2 && self.take(operator).is_some() {
                operands.push(self.binary(level + 1)?);
            }
            left = bounded(match operator {
                "||" => Expr::new(offset, Kind::Or(operands)),
                "&&" => Expr::new(offset, Kind::And(operands)),
                "in" => Expr::call(offset, "@in", false, operands),
                _ => Expr::call(offset, &format!("_{operator}_"), false, operands),
            })?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let Token { text: operator, offset, .. } = *self.peek(0);
        let mut count = 0;
        if operator == "!" || operator == "-" && !self.is_at_negative_number() {
            while self.take(operator).is_some() {
                count += 1;
            }
        }
        let mut operand = self.primary()?;
        while self.peek(0).text == "." || self.peek(0).text == "[" {
            operand = bounded(self.suffix(operand)?)?;
        }
        if count % 2 == 0 {
            return Ok(operand);
        }
        Ok(Expr::call(offset, &format!("{operator}_"), false, vec![operand]))
    }

    /// A selection, a call or an index.
    fn suffix(&mut self, operand: Expr) -> Parsed {
        let Token { text, offset, .. } = self.advance();
        let is_optional = self.take("?").is_some();
        if text == "[" {
            let index = self.expr()?;
            self.expect("]")?;
            let name = if is_optional { "_[?_]" } else { "_[_]" };
            return Ok(Expr::call(offset, name, false, vec![operand, index]));
        }
        let name = self.field_name()?;
        if !is_optional && self.peek(0).text == "(" {
            return self.call(name, Some(operand));
        }
        let selection = if is_optional { Selection::Optional } else { Selection::Value };
        Ok(Expr::new(offset, Kind::Select(operand.into(), name.into(), selection)))
    }

    fn field_name(&mut self) -> Parsed<&'a str> {
        match self.peek(0) {
            Token { class: Class::Identifier, .. } => Ok(self.advance().text),
            Token { text: "true" | "false" | "null", .. } => {
                Err(self.unexpected("IDENTIFIER", false))
            }
            Token { class, text, .. } => {
                let text = if *class == Class::End { "" } else { text };
                Err(self.syntax_error(&format!("no viable alternative at input '.{text}'")))
            }
        }
    }

    fn call(&mut self, name: &str, target: Option<Expr>) -> Parsed {
        let offset = self.advance().offset;
        let mut args = Vec::new();
        if self.take(")").is_none() {
            args.push(self.expr()?);
            while self.take(",").is_some() {
                args.push(self.expr()?);
            }
            self.expect(")")?;
        }
        macros::call(offset, name, target, args)
    }

    fn primary(&mut self) -> Parsed {
        if !starts_operand(self.peek(0)) || self.peek(0).text == "!" {
            let expected = format!("{{{OPERAND_STARTS}, {LITERALS}, IDENTIFIER}}");
            return Err(self.unexpected(&expected, starts_operand(self.peek(1))));
        }
        let Token { class, text, offset } = self.peek(0).clone();
        match (class, text) {
            (Class::Literal(literal), _) => {
                self.advance();
                Ok(Expr::new(offset, Kind::Literal(literal)))
            }
            (Class::Identifier, _) | (_, ".") => self.name(),
            (_, "(") => {
                self.advance();
                let inner = self.expr()?;
                self.expect(")")?;
                Ok(inner)
            }
            (_, "[") => Ok(Expr::new(offset, Kind::List(self.sequence("]", Self::element)?))),
            (_, "{") => Ok(Expr::new(offset, Kind::Map(self.sequence("}", Self::entry)?))),
            _ => self.number(),
        }
    }

    fn name(&mut self) -> Parsed {
        // A leading dot names the root scope, and there is no other.
        self.take(".");
        let offset = self.peek(0).offset;
        let name = self.field_name()?;
        if is_reserved(name) {
            self.issues.push(Issue::at(offset, format!("reserved identifier: {name}")));
        }
        match *self.peek(0) {
            Token { text: "(", .. } => self.call(name, None),
            // Neither environment declares a type that an expression could construct.
            Token { text: "{", offset, .. } => Err(crate::check::undeclared(offset, name)),
            _ => Ok(Expr::new(offset, Kind::Global(name.into()))),
        }
    }

    fn number(&mut self) -> Parsed {
        let offset = self.peek(0).offset;
        let sign = if self.take("-").is_some() { "-" } else { "" };
        let Token { class, text, .. } = self.peek(0).clone();
        let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
        let digits = format!("{sign}{}", digits.trim_end_matches(['u', 'U']));
        let (literal, type_name) = match class {
            Class::Int => (i64::from_str_radix(&digits, radix).ok().map(Literal::Int), "int"),
            Class::Uint => (u64::from_str_radix(&digits, radix).ok().map(Literal::Uint), "uint"),
            Class::Double => {
                let finite = digits.parse().ok().filter(|number: &f64| number.is_finite());
                (finite.map(Literal::Double), "double")
            }
            _ => {
                return Err(self.syntax_error(&format!("no viable alternative at input '-{text}'")));
            }
        };
        self.advance();
        let literal =
            literal.ok_or_else(|| Issue::at(offset, format!("invalid {type_name} literal")))?;
        Ok(Expr::new(offset, Kind::Literal(literal)))
    }

    /// What stands between brackets, with an optional comma at its end.
    fn sequence<T>(&mut self, close: &str, part: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.advance();
        let mut parts = Vec::new();
        while self.peek(0).text != close {
            parts.push(part(self)?);
            if self.take(",").is_none() && self.peek(0).text != close {
                let expected = format!("{{'{close}', ','}}");
                return Err(self.unexpected(&expected, [close, ","].contains(&self.peek(1).text)));
            }
        }
        self.advance();
        Ok(parts)
    }

    fn element(&mut self) -> Parsed<Element> {
        Ok(Element { is_optional: self.take("?").is_some(), value: self.expr()? })
    }

    fn entry(&mut self) -> Parsed<(Expr, Element)> {
        let Element { is_optional, value: key } = self.element()?;
        self.expect(":")?;
        Ok((key, Element { is_optional, value: self.expr()? }))
    }

    fn is_at_negative_number(&self) -> bool {
        matches!(self.peek(1).class, Class::Int | Class::Double)
    }

    fn peek(&self, ahead: usize) -> &Token<'a> {
        self.tokens.get(self.position + ahead).unwrap_or(&self.end)
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek(0).clone();
        self.position += 1;
        token
    }

    /// The offset of the next token, if it is that symbol.
    fn take(&mut self, symbol: &str) -> Option<usize> {
        (self.peek(0).text == symbol).then(|| self.advance().offset)
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.take(symbol).is_some() {
            return Ok(());
        }
        let (found, is_extra) = (self.peek(0), self.peek(1).text == symbol);
        let could_follow =
            if symbol == ":" { starts_operand(found) } else { found.class == Class::End };
        if could_follow && !is_extra {
            return Err(self.syntax_error(&format!("missing '{symbol}' at '{}'", found.text)));
        }
        Err(self.unexpected(&format!("'{symbol}'"), is_extra))
    }

    /// A token is extra if the expected one comes right after it.
    fn unexpected(&self, expected: &str, is_extra: bool) -> Issue {
        let (how, found) = (if is_extra { "extraneous" } else { "mismatched" }, self.peek(0).text);
        self.syntax_error(&format!("{how} input '{found}' expecting {expected}"))
    }

    fn syntax_error(&self, message: &str) -> Issue {
        Issue::at(self.peek(0).offset, format!("Syntax error: {message}"))
    }
}

fn starts_operand(token: &Token) -> bool {
    match token.class {
        Class::Symbol => ["[", "{", "(", ".", "-", "!"].contains(&token.text),
        Class::End => false,
        _ => true,
    }
}

/// A chain such as `a + b + c` deepens the tree without any recursion of the parser.
fn bounded(expr: Expr) -> Parsed {
    if expr.height > MAX_DEPTH + 1 {
        return Err(Issue::of_whole("max recursion depth exceeded"));
    }
    Ok(expr)
}
