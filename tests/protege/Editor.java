import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.expression.ShortFormEntityChecker;
import org.semanticweb.owlapi.formats.*;
import org.semanticweb.owlapi.io.RDFParserMetaData;
import org.semanticweb.owlapi.manchestersyntax.parser.ManchesterOWLSyntaxParserImpl;
import org.semanticweb.owlapi.model.*;
import org.semanticweb.owlapi.profiles.OWL2DLProfile;
import org.semanticweb.owlapi.util.*;

/**
 * Edits ontologies through the OWL API as Protege does: entities go by their labels, and
 * expressions are in Manchester syntax. Each line in is a command with tab-separated arguments,
 * and each line out is "ok" or "error", a tab, and a detail.
 */
public class Editor {
    static final Map<String, Supplier<OWLDocumentFormat>> SYNTAXES = Map.of(
        "rdfxml", RDFXMLDocumentFormat::new, "turtle", TurtleDocumentFormat::new,
        "owlxml", OWLXMLDocumentFormat::new, "functional", FunctionalSyntaxDocumentFormat::new,
        "manchester", ManchesterSyntaxDocumentFormat::new);
    static final OWLOntologyManager manager = OWLManager.createOWLOntologyManager();
    static final OWLDataFactory factory = manager.getOWLDataFactory();
    static OWLOntology ontology;

    public static void main(String[] arguments) throws Exception {
        var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = in.readLine()) != null; ) {
            String answer;
            try {
                answer = "ok\t" + run(line.split("\t"));
            } catch (Exception error) {
                answer = "error\t" + error;
            }
            System.out.println(answer.replaceAll("\\R", " "));
        }
    }

    static Object run(String[] words) throws Exception {
        switch (words[0]) {
            case "open" -> {
                manager.clearOntologies();
                ontology = manager.loadOntologyFromOntologyDocument(new File(words[1]));
            }
            case "save" -> {
                OWLDocumentFormat syntax = SYNTAXES.get(words[2]).get();
                syntax.asPrefixOWLDocumentFormat()
                    .copyPrefixesFrom(ontology.getNonnullFormat().asPrefixOWLDocumentFormat());
                ontology.saveOntology(syntax, IRI.create(new File(words[1])));
            }
            case "faults" -> {
                var parsed = (RDFParserMetaData)
                    ontology.getNonnullFormat().getOntologyLoaderMetaData().get();
                return List.of(parsed.getUnparsedTriples().collect(Collectors.toList()),
                    new OWL2DLProfile().checkOntology(ontology).getViolations());
            }
            case "class" -> {
                create(factory.getOWLClass(fresh(words[1])), words[1]);
                ontology.add(factory.getOWLSubClassOfAxiom(owlClass(words[1]), owlClass(words[2])));
            }
            case "property" -> create(factory.getOWLDataProperty(fresh(words[1])), words[1]);
            case "individual" -> {
                var individual = factory.getOWLNamedIndividual(fresh(words[1]));
                ontology.add(factory.getOWLDeclarationAxiom(individual),
                    factory.getOWLClassAssertionAxiom(owlClass(words[2]), individual));
            }
            case "fact" -> {
                var subject = entity(words[1]).asOWLNamedIndividual();
                ontology.add(words[3].startsWith("@")
                    ? factory.getOWLObjectPropertyAssertionAxiom(
                        entity(words[2]).asOWLObjectProperty(), subject,
                        entity(words[3].substring(1)).asOWLNamedIndividual())
                    : factory.getOWLDataPropertyAssertionAxiom(entity(words[2]).asOWLDataProperty(),
                        subject, parser(words[3]).parseLiteral(null)));
            }
            case "undefine" ->
                ontology.remove(ontology.getEquivalentClassesAxioms(owlClass(words[1])));
            case "axiom" -> ontology.add(parser(words[1]).parseAxiom());
            case "commented" -> ontology.add(parser(words[1]).parseAxiom()
                .<OWLAxiom>getAnnotatedAxiom(Set.of(factory.getRDFSComment(words[2]))));
            case "rule" -> {
                OWLAxiom rule = parser("Rule: " + words[1]).parseRuleFrame().get(0).getAxiom();
                for (int at = 2; at < words.length; at += 2) {
                    rule = rule.getAnnotatedAxiom(Set.of(annotation(words[at], words[at + 1])));
                }
                ontology.add(rule);
            }
            case "unrule" -> ontology.remove(ontology.axioms(AxiomType.SWRL_RULE)
                .filter(rule -> rule.containsEntityInSignature(entity(words[1])))
                .collect(Collectors.toList()));
            case "annotate", "set" -> {
                IRI subject = entity(words[1]).getIRI();
                OWLAnnotation annotation = annotation(words[2], words[3]);
                if (words[0].equals("set")) {
                    ontology.remove(ontology.annotationAssertionAxioms(subject)
                        .filter(old -> old.getProperty().equals(annotation.getProperty()))
                        .collect(Collectors.toList()));
                }
                ontology.add(factory.getOWLAnnotationAssertionAxiom(subject, annotation));
            }
            case "delete" -> {
                var remover = new OWLEntityRemover(Set.of(ontology));
                entity(words[1]).accept(remover);
                manager.applyChanges(remover.getChanges());
            }
            case "move" -> manager.applyChanges(new OWLEntityRenamer(manager, Set.of(ontology))
                .changeIRI(entity(words[1]).getIRI(), fresh(words[2])));
            default -> throw new IllegalArgumentException(words[0]);
        }
        return "";
    }

    static IRI fresh(String name) {
        String home = ontology.getOntologyID().getOntologyIRI().get().toString();
        return IRI.create(home + "#" + name.replace(' ', '_'));
    }

    static void create(OWLEntity entity, String label) {
        ontology.add(factory.getOWLDeclarationAxiom(entity),
            factory.getOWLAnnotationAssertionAxiom(entity.getIRI(), factory.getRDFSLabel(label)));
    }

    /** A value is a literal in Manchester syntax, or @ and an entity's label. */
    static OWLAnnotation annotation(String property, String value) {
        return factory.getOWLAnnotation(factory.getOWLAnnotationProperty(IRI.create(property)),
            value.startsWith("@")
                ? entity(value.substring(1)).getIRI() : parser(value).parseLiteral(null));
    }

    static BidirectionalShortFormProvider names() {
        var labels = new AnnotationValueShortFormProvider(
            List.of(factory.getRDFSLabel()), Map.of(), manager);
        ShortFormProvider quoted = entity -> {
            String name = entity.isOWLDatatype()
                ? "xsd:" + entity.getIRI().getShortForm() : labels.getShortForm(entity);
            return name.contains(" ") ? "'" + name + "'" : name;
        };
        var names = new BidirectionalShortFormProviderAdapter(Set.of(ontology), quoted);
        for (String type : "integer decimal double float string dateTime".split(" ")) {
            names.add(factory.getOWLDatatype("http://www.w3.org/2001/XMLSchema#" + type));
        }
        return names;
    }

    static OWLEntity entity(String label) {
        return names().getEntity(label.contains(" ") ? "'" + label + "'" : label);
    }

    static OWLClass owlClass(String label) {
        return entity(label).asOWLClass();
    }

    static ManchesterOWLSyntaxParserImpl parser(String text) {
        var parser = new ManchesterOWLSyntaxParserImpl(new OntologyConfigurator(), factory);
        parser.setDefaultOntology(ontology);
        parser.setOWLEntityChecker(new ShortFormEntityChecker(names()));
        parser.getPrefixManager().setDefaultPrefix("urn:swrl:var#");
        parser.setStringToParse(text);
        return parser;
    }
}
